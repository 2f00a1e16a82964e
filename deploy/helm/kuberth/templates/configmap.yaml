apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kuberth.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "kuberth.config" . | nindent 4 }}
