{{/* What tells a server's objects from the pod scheduler's, such as `-ocm`. */}}
{{- define "kuberth.suffix" -}}
{{- if ne .command "pods" }}-{{ .command }}{{ with .member }}-{{ . }}{{ end }}{{ end -}}
{{- end -}}

{{- define "kuberth.name" -}}
{{- $release := .root.Release.Name -}}
{{- $name := ternary $release (printf "%s-kuberth" $release) (contains "kuberth" $release) -}}
{{- $suffix := include "kuberth.suffix" . -}}
{{- /* A Service's name has at most 63 characters. An estimator's Service is named otherwise. */ -}}
{{- $name | trunc (ternary 63 53 (empty $suffix)) | trimSuffix "-" }}{{ $suffix -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two releases could share a name. */}}
{{- define "kuberth.sharedName" -}}
kuberth:{{ .root.Release.Namespace }}:{{ .root.Release.Name }}
{{- with include "kuberth.suffix" . }}:{{ trimPrefix "-" . }}{{ end -}}
{{- end -}}

{{/* A Deployment's selector cannot change, so the others' pods must not match the pod scheduler's. */}}
{{- define "kuberth.selector" -}}
app.kubernetes.io/name: kuberth{{ include "kuberth.suffix" (omit . "member") }}
app.kubernetes.io/instance: {{ quote .root.Release.Name }}
{{- with .member }}
cluster: {{ quote . }}
{{- end }}
{{- end -}}

{{- define "kuberth.labels" -}}
{{ include "kuberth.selector" . }}
app.kubernetes.io/version: {{ quote .root.Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end -}}

{{/* Takes a `server`, and a `name` or `namespace` that is not its own. "" is no namespace. */}}
{{- define "kuberth.metadata" -}}
metadata:
  name: {{ .name | default (include "kuberth.name" .server) | quote }}
  {{- with dig "namespace" .server.root.Release.Namespace . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "kuberth.labels" .server | nindent 4 }}
{{- end -}}
