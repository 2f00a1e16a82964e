# For examples/ocm: the database stays in Europe.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: database, namespace: shop}
spec:
  numberOfClusters: 2
  predicates:
    - requiredClusterSelector:
        labelSelector: {matchLabels: {env: prod}}
        claimSelector:
          matchExpressions:
            - {key: region.open-cluster-management.io, operator: In, values: [europe]}
