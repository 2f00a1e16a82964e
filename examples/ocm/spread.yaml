# One cluster in each region. It needs the gate SpreadPolicy.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: gateway, namespace: shop}
spec:
  numberOfClusters: 2
  spreadPolicy:
    spreadConstraints:
      - topologyKey: region.open-cluster-management.io
        topologyKeyType: Claim
        whenUnsatisfiable: DoNotSchedule
