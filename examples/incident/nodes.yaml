# The autoscaler has added three nodes, but their network agent has not started.
apiVersion: v1
kind: Node
metadata:
  name: old-1
  labels: {kubernetes.io/hostname: old-1}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: new-1
  labels: {kubernetes.io/hostname: new-1}
spec:
  taints: [{key: node.cilium.io/agent-not-ready, effect: NoSchedule}]
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: new-2
  labels: {kubernetes.io/hostname: new-2}
spec:
  taints: [{key: node.cilium.io/agent-not-ready, effect: NoSchedule}]
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: new-3
  labels: {kubernetes.io/hostname: new-3}
spec:
  taints: [{key: node.cilium.io/agent-not-ready, effect: NoSchedule}]
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "58"}
