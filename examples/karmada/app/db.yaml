apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - name: db
          image: postgres:17
          resources:
            requests: {cpu: "3", memory: 12Gi}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: db, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: StatefulSet, name: db}
  placement:
    clusterAffinities:
      - affinityName: europe
        clusterNames: [eu-1, eu-2]
      - affinityName: america
        clusterNames: [us-1, us-2]
    spreadConstraints:
      - {spreadByField: cluster, minGroups: 1, maxGroups: 1}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Aggregated
