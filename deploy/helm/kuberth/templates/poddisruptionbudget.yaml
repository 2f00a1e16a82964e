apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kuberth.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "kuberth.selector" . | nindent 6 }}
