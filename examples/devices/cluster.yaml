# Two nodes whose GPUs a DRA driver publishes: four large ones, and two small ones.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu
spec:
  selectors:
  - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: v1
kind: Node
metadata:
  name: large-1
  labels: {kubernetes.io/hostname: large-1}
status:
  allocatable: {cpu: "48", memory: 192Gi, pods: "110"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: large-1-gpus
spec:
  driver: gpu.example.com
  nodeName: large-1
  pool: {name: large-1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-1
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-2
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-3
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
---
apiVersion: v1
kind: Node
metadata:
  name: small-1
  labels: {kubernetes.io/hostname: small-1}
status:
  allocatable: {cpu: "48", memory: 192Gi, pods: "110"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: small-1-gpus
spec:
  driver: gpu.example.com
  nodeName: small-1
  pool: {name: small-1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: small}}
    capacity: {memory: {value: 24Gi}}
  - name: gpu-1
    attributes: {model: {string: small}}
    capacity: {memory: {value: 24Gi}}
