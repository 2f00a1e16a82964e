apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kuberth.metadata" . | nindent 2 }}
