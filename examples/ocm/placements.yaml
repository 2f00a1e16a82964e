# The two production clusters with the most memory.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: database, namespace: shop}
spec:
  numberOfClusters: 2
  predicates:
    - requiredClusterSelector:
        labelSelector: {matchLabels: {env: prod}}
  prioritizerPolicy:
    configurations:
      - {scoreCoordinate: {builtIn: ResourceAllocatableMemory}, weight: 2}
---
# Every cluster with a recent Kubernetes, and the canaries first.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: web, namespace: shop}
spec:
  predicates:
    - requiredClusterSelector:
        celSelector:
          celExpressions:
            - semver(managedCluster.status.version.kubernetes.substring(1)).minor() >= 33
  tolerations:
    - {key: cluster.open-cluster-management.io/unreachable, operator: Exists, tolerationSeconds: 300}
  decisionStrategy:
    groupStrategy:
      decisionGroups:
        - groupName: canary
          groupClusterSelector:
            labelSelector: {matchLabels: {canary: "true"}}
