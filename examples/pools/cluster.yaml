# Two teams, each with two nodes of four GPUs.
apiVersion: resource.aibee.cn/v1alpha1
kind: Pool
metadata:
  name: speech
spec:
  nodeSelector:
    matchLabels: {team: speech}
---
apiVersion: resource.aibee.cn/v1alpha1
kind: Pool
metadata:
  name: vision
spec:
  nodeSelector:
    matchLabels: {team: vision}
---
apiVersion: v1
kind: Node
metadata:
  name: speech-1
  labels: {kubernetes.io/hostname: speech-1, team: speech}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: speech-2
  labels: {kubernetes.io/hostname: speech-2, team: speech}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: vision-1
  labels: {kubernetes.io/hostname: vision-1, team: vision}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: vision-2
  labels: {kubernetes.io/hostname: vision-2, team: vision}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4"}
