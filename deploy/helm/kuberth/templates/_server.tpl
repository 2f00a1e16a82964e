{{/*
Every object of one server. It takes a list: the root, the name of a template that describes the
server, and layers of values. A layer's keys replace those of the layers before it.

The template gets those values, with the root as `root`, and gives these fields:

  command     What follows `kuberth serve`.
  member      The cluster that an estimator is for.
  container   Its name, if not the command.
  args        Beyond those that the values give every server.
  ports       Numbers by name. Without `https`, it gets Karmada's plain `health` and `metrics`.
  service     Present if it has callers, who may dial a certain `name`. Otherwise it is headless.
  config      The text of /etc/kuberth/config.yaml.
  kubeconfig  The Secret and key that lead to another cluster. It then has no rights on this one.
  tls         A Secret, and for each flag the key of the file that it names.
  reads       RBAC rules.
  writes      Those that a dry run goes without.
  lease       The one that its replicas compete for. Only such a server has dry runs.
*/}}
{{- define "kuberth.server" -}}
{{- $root := first . }}
{{- $values := pick $root.Values "replicas" "dryRun" "verbosity" "resources" "priorityClassName" "nodeSelector" "tolerations" "podAnnotations" }}
{{- range slice . 2 }}
{{- range $key, $value := . }}
{{- $_ := set $values $key $value }}
{{- end }}
{{- end }}
{{- $server := include (index . 1) (set $values "root" $root) | fromYaml }}
{{- with $server.Error }}{{ fail . }}{{ end }}
{{- $_ := set (set $server "root" $root) "values" $values }}
{{- if not ($server.ports).https }}
{{- $_ := merge $server (dict "ports" (dict "health" 10351 "metrics" 8080)) }}
{{- end }}
{{- if not $server.kubeconfig }}
{{ include "kuberth.rights" $server }}
{{- end }}
{{- with $server.config }}
---
apiVersion: v1
kind: ConfigMap
{{ include "kuberth.metadata" (dict "server" $server) }}
data:
  config.yaml: |
    {{- . | trim | nindent 4 }}
{{- end }}
---
{{ include "kuberth.deployment" $server }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "kuberth.metadata" (dict "server" $server) }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "kuberth.selector" $server | nindent 6 }}
---
apiVersion: v1
kind: Service
{{ include "kuberth.metadata" (dict "server" $server "name" ($server.service).name) }}
spec:
  {{- if not (hasKey $server "service") }}
  # So that Prometheus finds each replica.
  clusterIP: None
  {{- end }}
  selector:
    {{- include "kuberth.selector" $server | nindent 4 }}
  ports:
    {{- range $name, $number := omit $server.ports "health" }}
    - {name: {{ $name }}, port: {{ $number }}, targetPort: {{ $name }}}
    {{- end }}
{{ end -}}

{{/* Fields for a server whose port is HTTPS. */}}
{{- define "kuberth.https" -}}
ports: {https: {{ .securePort }}}
{{- with (.tls).secret }}
tls:
  secret: {{ quote . }}
  flags: {--tls-cert-file: tls.crt, --tls-private-key-file: tls.key}
{{- end }}
{{- end -}}
