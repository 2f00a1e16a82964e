# As `kubectl get clusters -o yaml` prints them on a Karmada control plane, shortened.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: eu-1
  labels: {env: prod}
spec:
  syncMode: Push
  provider: aws
  region: eu
  zones: [eu-a]
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources:
        - {name: deployments, kind: Deployment}
        - {name: statefulsets, kind: StatefulSet}
    - groupVersion: v1
      resources:
        - {name: configmaps, kind: ConfigMap}
  conditions:
    - {type: Ready, status: "True"}
  resourceSummary:
    allocatable: {cpu: "24", memory: 96Gi, pods: "330"}
    allocated: {cpu: "9", memory: 24Gi, pods: "3"}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: eu-2
  labels: {env: prod}
spec:
  syncMode: Push
  provider: gcp
  region: eu
  zones: [eu-b]
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources:
        - {name: deployments, kind: Deployment}
        - {name: statefulsets, kind: StatefulSet}
    - groupVersion: v1
      resources:
        - {name: configmaps, kind: ConfigMap}
  conditions:
    - {type: Ready, status: "True"}
  resourceSummary:
    allocatable: {cpu: "16", memory: 64Gi, pods: "220"}
    allocated: {cpu: "4", memory: 16Gi, pods: "12"}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: us-1
  labels: {env: prod}
spec:
  syncMode: Push
  provider: aws
  region: us
  zones: [us-a]
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources:
        - {name: deployments, kind: Deployment}
        - {name: statefulsets, kind: StatefulSet}
    - groupVersion: v1
      resources:
        - {name: configmaps, kind: ConfigMap}
  conditions:
    - {type: Ready, status: "True"}
  resourceSummary:
    allocatable: {cpu: "32", memory: 128Gi, pods: "440"}
    allocated: {cpu: "14", memory: 40Gi, pods: "35"}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: us-2
  labels: {env: prod}
spec:
  syncMode: Push
  provider: gcp
  region: us
  zones: [us-b]
  taints:
    - {key: maintenance, effect: NoSchedule}
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources:
        - {name: deployments, kind: Deployment}
        - {name: statefulsets, kind: StatefulSet}
    - groupVersion: v1
      resources:
        - {name: configmaps, kind: ConfigMap}
  conditions:
    - {type: Ready, status: "True"}
  resourceSummary:
    allocatable: {cpu: "16", memory: 64Gi, pods: "220"}
    allocated: {cpu: "2", memory: 8Gi, pods: "9"}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: staging
  labels: {env: staging}
spec:
  syncMode: Push
  provider: gcp
  region: eu
  zones: [eu-a]
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources:
        - {name: deployments, kind: Deployment}
        - {name: statefulsets, kind: StatefulSet}
    - groupVersion: v1
      resources:
        - {name: configmaps, kind: ConfigMap}
  conditions:
    - {type: Ready, status: "True"}
  resourceSummary:
    allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
    allocated: {cpu: "1", memory: 4Gi, pods: "6"}
