# A new region. A cluster needs a status, since that is where its room and its APIs are.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: asia-1
  labels: {env: prod}
spec:
  syncMode: Push
  provider: gcp
  region: asia
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources:
        - {name: deployments, kind: Deployment}
        - {name: statefulsets, kind: StatefulSet}
    - groupVersion: v1
      resources:
        - {name: configmaps, kind: ConfigMap}
  resourceSummary:
    allocatable: {cpu: "32", memory: 128Gi, pods: "440"}
