{{- define "kuberth.estimator" -}}
{{- $service := printf "%s-%s" .servicePrefix .name }}
{{- if gt (len $service) 63 }}
{{- fail (printf "estimator.servicePrefix: %s is longer than a Service's 63 characters" $service) }}
{{- end -}}
command: estimator
member: {{ quote .name }}
service: {name: {{ $service }}}
ports: {grpc: {{ .port }}}
args:
  - --cluster-name={{ .name }}
  - --server-port={{ .port }}
{{- if .tls.secret }}
tls:
  secret: {{ quote .tls.secret }}
  flags:
    --grpc-client-ca-file: {{ quote .tls.ca }}
    --grpc-auth-cert-file: {{ quote .tls.cert }}
    --grpc-auth-key-file: {{ quote .tls.key }}
{{- end }}
{{- if .inCluster }}
reads:
  - apiGroups: [""]
    resources: [nodes, pods, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [list, watch]
{{- else }}
{{- $usual := print .name "-kubeconfig" }}
kubeconfig:
  secret: {{ (.kubeconfig).secret | default $usual | quote }}
  key: {{ (.kubeconfig).key | default $usual | quote }}
{{- end }}
{{- end -}}

{{- $seen := dict }}
{{- range (.Values.estimator).members }}
{{- if hasKey $seen .name }}
{{- fail (printf "estimator.members: %s is listed twice" .name) }}
{{- end }}
{{- $_ := set $seen .name true }}
{{- include "kuberth.server" (list $ "kuberth.estimator" $.Values.estimator .) }}
{{- end }}
