# Nodes that could be added. They name no zone, so each may go into any zone of the cluster.
# Allocatable is what is left for pods: copy it from a running node of that type.
apiVersion: v1
kind: Node
metadata:
  name: m6i.xlarge
  labels: {example.com/pool: general}
status:
  allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: c6i.2xlarge
  labels: {example.com/pool: general}
status:
  allocatable: {cpu: 7910m, memory: 15Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: r6i.xlarge
  labels: {example.com/pool: general}
status:
  allocatable: {cpu: 3920m, memory: 30Gi, pods: "58"}
