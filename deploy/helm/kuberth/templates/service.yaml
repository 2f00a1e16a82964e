# Headless, so that Prometheus finds each replica.
apiVersion: v1
kind: Service
metadata:
  {{- include "kuberth.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "kuberth.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.securePort }}
      targetPort: https
