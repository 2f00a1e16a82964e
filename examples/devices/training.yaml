# Each of three replicas asks for two GPUs with at least 40Gi of memory.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-large-gpus
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
          count: 2
          selectors:
          - cel:
              expression: >-
                device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: training
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: training}
  template:
    metadata:
      labels: {app: training}
    spec:
      resourceClaims:
      - {name: gpus, resourceClaimTemplateName: two-large-gpus}
      containers:
      - name: trainer
        image: trainer
        resources:
          requests: {cpu: "8", memory: 32Gi}
          claims: [{name: gpus}]
