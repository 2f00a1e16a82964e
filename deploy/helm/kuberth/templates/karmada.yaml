{{- define "kuberth.karmada" -}}
{{- /* Under another name, it must not keep karmada-scheduler from its Lease. */}}
{{- $lease := .lease.name | default (ternary "karmada-scheduler" .schedulerName (eq .schedulerName "default-scheduler")) }}
{{- $ours := .root.Values.estimator }}
{{- $calls := dig "enabled" (not (empty $ours.members)) .estimators }}
{{- $tls := .estimators.tls }}
{{- if and $calls $ours.members (ne (empty $tls.secret) (empty $ours.tls.secret)) }}
{{- fail "karmada.estimators.tls.secret and estimator.tls.secret: give both, or neither for no TLS" }}
{{- end -}}
command: karmada
kubeconfig: {{ toJson .kubeconfig }}
lease: {name: {{ quote $lease }}, namespace: {{ quote .lease.namespace }}}
args:
  - --scheduler-name={{ .schedulerName }}
  - --leader-elect-resource-name={{ $lease }}
  - --leader-elect-resource-namespace={{ .lease.namespace }}
  {{- if $calls }}
  - --enable-scheduler-estimator
  - --scheduler-estimator-service-namespace={{ .root.Release.Namespace }}
  - --scheduler-estimator-service-prefix={{ $ours.servicePrefix }}
  - --scheduler-estimator-port={{ $ours.port }}
  {{- end }}
{{- if and $calls $tls.secret }}
tls:
  secret: {{ quote $tls.secret }}
  flags:
    --scheduler-estimator-ca-file: {{ quote $tls.ca }}
    --scheduler-estimator-cert-file: {{ quote $tls.cert }}
    --scheduler-estimator-key-file: {{ quote $tls.key }}
{{- end }}
{{- end -}}

{{- if (.Values.karmada).enabled }}
{{- include "kuberth.server" (list . "kuberth.karmada" .Values.karmada) }}
{{- end }}
