{{- define "kuberth.pods" -}}
{{- $first := first ((.config).profiles | default list) | default dict }}
{{- $lease := .lease.name | default $first.schedulerName | default .schedulerName }}
{{- $named := false }}
{{- range (.config).profiles }}
{{- $named = or $named .schedulerName }}
{{- end -}}
command: pods
container: scheduler
args:
  - --config=/etc/kuberth/config.yaml
  {{- if not $named }}
  - --scheduler-name={{ .schedulerName }}
  {{- end }}
  - --leader-elect-resource-name={{ $lease }}
  - --leader-elect-resource-namespace={{ .lease.namespace }}
  - --secure-port={{ .securePort }}
{{ include "kuberth.https" . }}
lease: {name: {{ quote $lease }}, namespace: {{ quote .lease.namespace }}}
config: |
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  {{- with .config }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
reads:
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  - apiGroups: [resource.aibee.cn]
    resources: [pools]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, workloads]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
writes:
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # For preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, pods/status]
    verbs: [patch]
  # It creates and deletes only the claims for extended resources.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, create, patch, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  - apiGroups: [resource.aibee.cn]
    resources: [pools/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
{{- end -}}

{{- /* `helm upgrade --reuse-values` can leave out any section that the release did not have. */}}
{{- if dig "enabled" true (.Values.pods | default dict) }}
{{- include "kuberth.server" (list . "kuberth.pods" .Values) }}
{{- end }}
