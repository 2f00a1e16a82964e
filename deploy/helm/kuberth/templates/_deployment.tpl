{{- define "kuberth.deployment" -}}
apiVersion: apps/v1
kind: Deployment
{{ include "kuberth.metadata" (dict "server" .) }}
spec:
  replicas: {{ .values.replicas }}
  selector:
    matchLabels:
      {{- include "kuberth.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kuberth.labels" . | nindent 8 }}
      {{- if or .config .values.podAnnotations }}
      annotations:
        {{- with .config }}
        checksum/config: {{ trim . | sha256sum | quote }}
        {{- end }}
        {{- with .values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
    spec:
      {{- if .kubeconfig }}
      automountServiceAccountToken: false
      {{- else }}
      serviceAccountName: {{ include "kuberth.name" . | quote }}
      {{- end }}
      {{- if kindIs "string" .values.priorityClassName }}
      priorityClassName: {{ quote .values.priorityClassName }}
      {{- else if eq .root.Release.Namespace "kube-system" }}
      priorityClassName: system-cluster-critical
      {{- end }}
      imagePullSecrets: {{ toJson .root.Values.imagePullSecrets }}
      nodeSelector: {{ toJson .values.nodeSelector }}
      tolerations: {{ toJson .values.tolerations }}
      # Preferred, so that a cluster of one node runs every replica.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . }}
                labelSelector:
                  matchLabels:
                    {{- include "kuberth.selector" $ | nindent 20 }}
                matchLabelKeys: [pod-template-hash]
            {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - {{ include "kuberth.container" . | indent 10 | trim }}
      volumes:
        {{- if .config }}
        - name: config
          configMap:
            name: {{ include "kuberth.name" . | quote }}
        {{- end }}
        {{- with .kubeconfig }}
        - name: kubeconfig
          secret:
            secretName: {{ quote .secret }}
        {{- end }}
        {{- with .tls }}
        # Only these keys, as the Secret may hold an authority's private key too.
        - name: tls
          secret:
            secretName: {{ quote .secret }}
            items:
              {{- range values .flags | uniq | sortAlpha }}
              - {key: {{ quote . }}, path: {{ quote . }}}
              {{- end }}
        {{- end }}
        # Python loads a private key only from a file, so one passes through here.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- with .values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end -}}

{{- define "kuberth.container" -}}
{{- $image := .root.Values.image -}}
{{- $probed := ternary "port: health, scheme: HTTP" "port: https, scheme: HTTPS" (hasKey .ports "health") -}}
name: {{ .container | default .command }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
args:
  - serve
  - {{ .command }}
  {{- toYaml .args | nindent 2 }}
  {{- if .ports.health }}
  - --health-probe-bind-address=:{{ .ports.health }}
  - --metrics-bind-address=:{{ .ports.metrics }}
  {{- end }}
  {{- with .kubeconfig }}
  - --kubeconfig=/secrets/kubeconfig/{{ .key }}
  {{- end }}
  {{- range $flag, $key := (.tls).flags }}
  - {{ $flag }}=/secrets/tls/{{ $key }}
  {{- end }}
  - --v={{ .values.verbosity | default 0 }}
  {{- if and .lease .values.dryRun }}
  - --dry-run
  {{- end }}
  {{- range $gate, $on := .values.featureGates }}
  - {{ printf "--feature-gates=%s=%t" $gate $on | quote }}
  {{- end }}
  {{- range .values.plugins }}
  - {{ printf "--plugin=%s" . | quote }}
  {{- end }}
  {{- range .values.extraArgs }}
  - {{ quote . }}
  {{- end }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef:
        fieldPath: metadata.name
ports:
  {{- range $name, $number := .ports }}
  - {name: {{ $name }}, containerPort: {{ $number }}}
  {{- end }}
startupProbe:
  httpGet: {path: /livez, {{ $probed }}}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 90
livenessProbe:
  httpGet: {path: /healthz, {{ $probed }}}
  timeoutSeconds: 15
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, {{ $probed }}}
  periodSeconds: 5
  timeoutSeconds: 15
resources: {{ toJson .values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
volumeMounts:
  {{- if .config }}
  - {name: config, mountPath: /etc/kuberth, readOnly: true}
  {{- end }}
  {{- range $name, $_ := pick . "kubeconfig" "tls" }}
  - {name: {{ $name }}, mountPath: /secrets/{{ $name }}, readOnly: true}
  {{- end }}
  - {name: tmp, mountPath: /tmp}
  {{- with .values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}
