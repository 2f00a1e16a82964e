apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.resource.aibee.cn
spec:
  group: resource.aibee.cn
  scope: Cluster
  names: {kind: Pool, plural: pools, singular: pool}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Nodes, type: integer, jsonPath: .status.nodes}
        - {name: CPU, type: string, jsonPath: .status.allocatable.cpu}
        - {name: Free CPU, type: string, jsonPath: .status.free.cpu}
        - {name: GPUs, type: string, jsonPath: '.status.allocatable.nvidia\.com/gpu'}
        - {name: Free GPUs, type: string, jsonPath: '.status.free.nvidia\.com/gpu'}
        - {name: Shared pods, type: string, jsonPath: .status.shared.pods}
        - {name: Borrowed pods, type: string, jsonPath: .status.borrowed.pods}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The nodes that a team owns, and the terms on which it lends and borrows.
          type: object
          properties:
            spec:
              type: object
              properties:
                nodeSelector:
                  description: A label selector. Absent selects no node, and {} every node.
                  type: object
                  # Pruning a misspelt field would leave a selector that matches every node.
                  x-kubernetes-preserve-unknown-fields: true
                disablePreemption:
                  description: Its pods evict nobody, not even borrowers.
                  type: boolean
                disableBorrowing:
                  description: Its pods keep to its nodes.
                  type: boolean
                disableSharing:
                  description: Its nodes take no pods of other pools.
                  type: boolean
                borrowingPools:
                  description: The pools that it may borrow from. Empty allows all.
                  type: array
                  items: {type: string}
                weight:
                  description: >-
                    A positive number, 1 by default. Pools that compete for a lender share it in
                    proportion to their weights.
                  type: number
                reclaimFairShare:
                  description: >-
                    Its pods may evict the borrowers of pools that have more than their share of a
                    lender.
                  type: boolean
            status:
              description: >-
                The number of nodes, and the resource lists capacity, allocatable, requests,
                deserved, shared, borrowed, system and free.
              type: object
              x-kubernetes-preserve-unknown-fields: true
