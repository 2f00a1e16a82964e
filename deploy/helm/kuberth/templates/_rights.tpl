{{/* A server's account, and its rights on this cluster. */}}
{{- define "kuberth.rights" -}}
{{- $name := include "kuberth.sharedName" . -}}
---
apiVersion: v1
kind: ServiceAccount
{{ include "kuberth.metadata" (dict "server" .) }}
{{- $rules := .reads }}
{{- if .ports.https }}
{{- $rules = include "kuberth.reviews" . | fromYamlArray | concat $rules }}
{{- /* This built-in role reads one ConfigMap, which holds the authorities of callers' certificates. */}}
{{ include "kuberth.binding" (dict "server" . "name" (print $name ":authentication") "namespace" "kube-system" "role" "extension-apiserver-authentication-reader") }}
{{- end }}
{{- if and .lease (not .values.dryRun) }}
{{- $rules = concat $rules .writes }}
{{ include "kuberth.role" (dict "server" . "name" (print $name ":lease") "namespace" .lease.namespace "rules" (include "kuberth.leasing" .lease.name | fromYamlArray)) }}
{{- end }}
{{- $rules = (.values.rbac).extraRules | default list | concat $rules }}
{{ include "kuberth.role" (dict "server" . "name" $name "namespace" "" "rules" $rules) }}
{{- end -}}

{{/* These check the callers of the HTTPS port, and store nothing. */}}
{{- define "kuberth.reviews" -}}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end -}}

{{/* RBAC cannot limit `create` by name. */}}
{{- define "kuberth.leasing" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote . }}]
  verbs: [get, update]
{{- end -}}

{{/* A Role and its binding, or a ClusterRole if the namespace is "". */}}
{{- define "kuberth.role" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}Role
{{ include "kuberth.metadata" . }}
rules:
  {{- toYaml .rules | nindent 2 }}
{{ include "kuberth.binding" . }}
{{- end -}}

{{- define "kuberth.binding" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "kuberth.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .role | default .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kuberth.name" .server | quote }}
    namespace: {{ quote .server.root.Release.Namespace }}
{{- end -}}
