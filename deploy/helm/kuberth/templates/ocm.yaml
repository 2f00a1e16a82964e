{{- define "kuberth.ocmReads" -}}
- apiGroups: [cluster.open-cluster-management.io]
  resources:
    - addonplacementscores
    - managedclusters
    - managedclustersetbindings
    - managedclustersets
    - placementdecisions
    - placements
  verbs: [list, watch]
{{- end -}}

{{- define "kuberth.ocm" -}}
command: ocm
args:
  - --listen=:{{ .securePort }}
  - --namespace={{ .lease.namespace }}
{{ include "kuberth.https" . }}
lease: {name: placement-lock, namespace: {{ quote .lease.namespace }}}
reads:
{{ include "kuberth.ocmReads" . }}
writes:
  # It gets a decision that has lost its label, to take it back.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placementdecisions]
    verbs: [get, create, patch, delete]
  # Some API servers ask for the right to finalizers before an owner reference may block deletion.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placementdecisions/status, placements/finalizers]
    verbs: [update]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
{{- end -}}

{{- define "kuberth.ocmDebug" -}}
command: ocm-debug
service: {}
args:
  - --listen=:{{ .securePort }}
{{ include "kuberth.https" . }}
reads:
{{ include "kuberth.ocmReads" . }}
{{- end -}}

{{- if (.Values.ocm).enabled }}
{{- include "kuberth.server" (list . "kuberth.ocm" .Values.ocm) }}
{{- end }}
{{- if (.Values.ocmDebug).enabled }}
{{- /* It explains the controller's decisions, so it runs the same plugins. */}}
{{- $plugins := pick .Values.ocm "plugins" "rbac" "extraVolumes" "extraVolumeMounts" }}
{{- include "kuberth.server" (list . "kuberth.ocmDebug" $plugins .Values.ocmDebug) }}
{{- end }}
