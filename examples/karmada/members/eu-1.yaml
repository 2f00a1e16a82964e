# The nodes and pods of the member eu-1, for --member.
apiVersion: v1
kind: Node
metadata:
  name: eu-1-a
  labels: {kubernetes.io/hostname: eu-1-a}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata: {name: agent-a, namespace: monitoring}
spec:
  nodeName: eu-1-a
  containers:
    - name: agent
      resources:
        requests: {cpu: "3", memory: 8Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: eu-1-b
  labels: {kubernetes.io/hostname: eu-1-b}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata: {name: agent-b, namespace: monitoring}
spec:
  nodeName: eu-1-b
  containers:
    - name: agent
      resources:
        requests: {cpu: "3", memory: 8Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: eu-1-c
  labels: {kubernetes.io/hostname: eu-1-c}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata: {name: agent-c, namespace: monitoring}
spec:
  nodeName: eu-1-c
  containers:
    - name: agent
      resources:
        requests: {cpu: "3", memory: 8Gi}
