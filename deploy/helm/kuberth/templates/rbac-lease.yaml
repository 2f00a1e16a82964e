{{- if not .Values.dryRun -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "kuberth.sharedName" . }}:lease
  namespace: {{ .Values.lease.namespace | quote }}
  labels:
    {{- include "kuberth.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit `create` by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "kuberth.leaseName" . | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "kuberth.sharedName" . }}:lease
  namespace: {{ .Values.lease.namespace | quote }}
  labels:
    {{- include "kuberth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "kuberth.sharedName" . }}:lease
{{ include "kuberth.subjects" . }}
{{- end }}
