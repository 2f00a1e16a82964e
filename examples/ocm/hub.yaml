# Five clusters, one set that holds them all, and the namespace that may use it.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: berlin, labels: {env: prod, canary: "true"}}
spec: {hubAcceptsClient: true}
status:
  allocatable: {cpu: "32", memory: 128Gi}
  capacity: {cpu: "32", memory: 128Gi}
  version: {kubernetes: v1.34.1}
  clusterClaims: [{name: region.open-cluster-management.io, value: europe}]
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: dublin, labels: {env: prod}}
spec: {hubAcceptsClient: true}
status:
  allocatable: {cpu: "96", memory: 384Gi}
  capacity: {cpu: "96", memory: 384Gi}
  version: {kubernetes: v1.33.5}
  clusterClaims: [{name: region.open-cluster-management.io, value: europe}]
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: lab, labels: {env: dev}}
spec: {hubAcceptsClient: true}
status:
  allocatable: {cpu: "8", memory: 32Gi}
  capacity: {cpu: "8", memory: 32Gi}
  version: {kubernetes: v1.34.1}
  clusterClaims: [{name: region.open-cluster-management.io, value: europe}]
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: ohio, labels: {env: prod}}
spec: {hubAcceptsClient: true}
status:
  allocatable: {cpu: "16", memory: 64Gi}
  capacity: {cpu: "16", memory: 64Gi}
  version: {kubernetes: v1.31.9}
  clusterClaims: [{name: region.open-cluster-management.io, value: america}]
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: oregon, labels: {env: prod}}
spec:
  hubAcceptsClient: true
  taints:
    - key: cluster.open-cluster-management.io/unreachable
      effect: NoSelect
      timeAdded: "2026-01-05T09:00:00Z"
status:
  allocatable: {cpu: "64", memory: 256Gi}
  capacity: {cpu: "64", memory: 256Gi}
  version: {kubernetes: v1.34.1}
  clusterClaims: [{name: region.open-cluster-management.io, value: america}]
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: global}
spec:
  clusterSelector: {selectorType: LabelSelector, labelSelector: {}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: global, namespace: shop}
spec: {clusterSet: global}
