# This built-in role reads one ConfigMap, which holds the authorities of callers' certificates.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "kuberth.sharedName" . }}:authentication
  namespace: kube-system
  labels:
    {{- include "kuberth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
{{ include "kuberth.subjects" . }}
