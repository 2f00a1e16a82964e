{{- define "kuberth.name" -}}
{{- $name := ternary .Release.Name (printf "%s-kuberth" .Release.Name) (contains "kuberth" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" | quote -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two releases could share a name. */}}
{{- define "kuberth.sharedName" -}}
{{- printf "kuberth:%s:%s" .Release.Namespace .Release.Name -}}
{{- end -}}

{{- define "kuberth.leaseName" -}}
{{- .Values.lease.name | default .Values.schedulerName -}}
{{- end -}}

{{- define "kuberth.selector" -}}
app.kubernetes.io/name: kuberth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kuberth.labels" -}}
{{ include "kuberth.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "kuberth.metadata" -}}
name: {{ include "kuberth.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kuberth.labels" . | nindent 2 }}
{{- end -}}

{{- define "kuberth.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "kuberth.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- define "kuberth.config" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
{{- with .Values.config }}
{{ toYaml . }}
{{- end }}
{{- end -}}
