# A small cluster, as `kubectl get -o yaml` would give it, cut down to what placement reads.
# It has a control-plane node, six general nodes in three zones and two tainted GPU nodes.
# An object with a uid is taken as stored; one without is new, as in examples/app.
apiVersion: v1
kind: Node
metadata:
  name: control-1
  uid: 00000000-0000-4000-8000-000000000001
  labels:
    kubernetes.io/hostname: control-1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.large
    topology.kubernetes.io/zone: eu-west-1a
    node-role.kubernetes.io/control-plane: ""
spec:
  taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
status:
  allocatable: {cpu: 1930m, memory: 7Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: general-a1
  uid: 00000000-0000-4000-8000-000000000002
  labels:
    kubernetes.io/hostname: general-a1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.xlarge
    topology.kubernetes.io/zone: eu-west-1a
    example.com/pool: general
status:
  allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: general-a2
  uid: 00000000-0000-4000-8000-000000000003
  labels:
    kubernetes.io/hostname: general-a2
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.2xlarge
    topology.kubernetes.io/zone: eu-west-1a
    example.com/pool: general
status:
  allocatable: {cpu: 7910m, memory: 30Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: general-b1
  uid: 00000000-0000-4000-8000-000000000004
  labels:
    kubernetes.io/hostname: general-b1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.xlarge
    topology.kubernetes.io/zone: eu-west-1b
    example.com/pool: general
status:
  allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: general-b2
  uid: 00000000-0000-4000-8000-000000000005
  labels:
    kubernetes.io/hostname: general-b2
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.2xlarge
    topology.kubernetes.io/zone: eu-west-1b
    example.com/pool: general
status:
  allocatable: {cpu: 7910m, memory: 30Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: general-c1
  uid: 00000000-0000-4000-8000-000000000006
  labels:
    kubernetes.io/hostname: general-c1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.xlarge
    topology.kubernetes.io/zone: eu-west-1c
    example.com/pool: general
status:
  allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: general-c2
  uid: 00000000-0000-4000-8000-000000000007
  labels:
    kubernetes.io/hostname: general-c2
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.2xlarge
    topology.kubernetes.io/zone: eu-west-1c
    example.com/pool: general
status:
  allocatable: {cpu: 7910m, memory: 30Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-a1
  uid: 00000000-0000-4000-8000-000000000008
  labels:
    kubernetes.io/hostname: gpu-a1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: g5.4xlarge
    topology.kubernetes.io/zone: eu-west-1a
    example.com/pool: gpu
spec:
  taints: [{key: nvidia.com/gpu, value: "true", effect: NoSchedule}]
status:
  allocatable: {cpu: 15890m, memory: 60Gi, pods: "58", nvidia.com/gpu: "1"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-b1
  uid: 00000000-0000-4000-8000-000000000009
  labels:
    kubernetes.io/hostname: gpu-b1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: g5.4xlarge
    topology.kubernetes.io/zone: eu-west-1b
    example.com/pool: gpu
spec:
  taints: [{key: nvidia.com/gpu, value: "true", effect: NoSchedule}]
status:
  allocatable: {cpu: 15890m, memory: 60Gi, pods: "58", nvidia.com/gpu: "1"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  uid: 00000000-0000-4000-8000-000000000010
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000011
spec:
  selector: {matchLabels: {app: log-agent}}
  template:
    metadata: {labels: {app: log-agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: log-agent
        image: registry.example.com/log-agent:1.0
        resources: {requests: {cpu: 100m, memory: 256Mi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-4xk2p
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000012
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: control-1
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-8mzq7
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000013
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: general-a1
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-b6wtn
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000014
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: general-a2
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-f2hjd
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000015
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: general-b1
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-k9rvc
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000016
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: general-b2
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-n5sgl
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000017
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: general-c1
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-q7dbx
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000018
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: general-c2
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-t4pwm
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000019
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: gpu-a1
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-z8cfh
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000020
  labels: {app: log-agent}
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: log-agent, controller: true,
     uid: 00000000-0000-4000-8000-000000000011}
spec:
  nodeName: gpu-b1
  tolerations: [{operator: Exists}]
  containers:
  - name: log-agent
    image: registry.example.com/log-agent:1.0
    resources: {requests: {cpu: 100m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dns
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000021
spec:
  replicas: 2
  selector: {matchLabels: {app: dns}}
  template:
    metadata: {labels: {app: dns}}
    spec:
      containers:
      - name: dns
        image: registry.example.com/dns:1.0
        resources: {requests: {cpu: 250m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: dns-7d9c6
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000022
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: dns, controller: true,
     uid: 00000000-0000-4000-8000-000000000021}
spec:
  replicas: 2
  selector: {matchLabels: {app: dns}}
  template:
    metadata: {labels: {app: dns}}
    spec:
      containers:
      - name: dns
        image: registry.example.com/dns:1.0
        resources: {requests: {cpu: 250m, memory: 256Mi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: dns-7d9c6-4xk2p
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000023
  labels: {app: dns}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: dns-7d9c6, controller: true,
     uid: 00000000-0000-4000-8000-000000000022}
spec:
  nodeName: general-a1
  containers:
  - name: dns
    image: registry.example.com/dns:1.0
    resources: {requests: {cpu: 250m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: dns-7d9c6-8mzq7
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000024
  labels: {app: dns}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: dns-7d9c6, controller: true,
     uid: 00000000-0000-4000-8000-000000000022}
spec:
  nodeName: general-b1
  containers:
  - name: dns
    image: registry.example.com/dns:1.0
    resources: {requests: {cpu: 250m, memory: 256Mi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dns
  namespace: kube-system
  uid: 00000000-0000-4000-8000-000000000025
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: dns}}
status: {disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000026
spec:
  replicas: 3
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
      - name: ledger
        image: registry.example.com/ledger:1.0
        resources: {requests: {cpu: "2", memory: 10Gi}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: ledger-7d9c6
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000027
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: ledger, controller: true,
     uid: 00000000-0000-4000-8000-000000000026}
spec:
  replicas: 3
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
      - name: ledger
        image: registry.example.com/ledger:1.0
        resources: {requests: {cpu: "2", memory: 10Gi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: ledger-7d9c6-4xk2p
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000028
  labels: {app: ledger}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: ledger-7d9c6, controller: true,
     uid: 00000000-0000-4000-8000-000000000027}
spec:
  nodeName: general-a2
  containers:
  - name: ledger
    image: registry.example.com/ledger:1.0
    resources: {requests: {cpu: "2", memory: 10Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: ledger-7d9c6-8mzq7
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000029
  labels: {app: ledger}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: ledger-7d9c6, controller: true,
     uid: 00000000-0000-4000-8000-000000000027}
spec:
  nodeName: general-b2
  containers:
  - name: ledger
    image: registry.example.com/ledger:1.0
    resources: {requests: {cpu: "2", memory: 10Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: ledger-7d9c6-b6wtn
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000030
  labels: {app: ledger}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: ledger-7d9c6, controller: true,
     uid: 00000000-0000-4000-8000-000000000027}
spec:
  nodeName: general-c2
  containers:
  - name: ledger
    image: registry.example.com/ledger:1.0
    resources: {requests: {cpu: "2", memory: 10Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ledger
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000031
spec:
  minAvailable: 2
  selector: {matchLabels: {app: ledger}}
status: {disruptionsAllowed: 1, currentHealthy: 3, desiredHealthy: 2, expectedPods: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ranker
  namespace: ml
  uid: 00000000-0000-4000-8000-000000000032
spec:
  replicas: 1
  selector: {matchLabels: {app: ranker}}
  template:
    metadata: {labels: {app: ranker}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - name: ranker
        image: registry.example.com/ranker:1.0
        resources:
          requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
          limits: {nvidia.com/gpu: "1"}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: ranker-7d9c6
  namespace: ml
  uid: 00000000-0000-4000-8000-000000000033
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: ranker, controller: true,
     uid: 00000000-0000-4000-8000-000000000032}
spec:
  replicas: 1
  selector: {matchLabels: {app: ranker}}
  template:
    metadata: {labels: {app: ranker}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - name: ranker
        image: registry.example.com/ranker:1.0
        resources:
          requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
          limits: {nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: Pod
metadata:
  name: ranker-7d9c6-4xk2p
  namespace: ml
  uid: 00000000-0000-4000-8000-000000000034
  labels: {app: ranker}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: ranker-7d9c6, controller: true,
     uid: 00000000-0000-4000-8000-000000000033}
spec:
  nodeName: gpu-a1
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  containers:
  - name: ranker
    image: registry.example.com/ranker:1.0
    resources:
      requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
      limits: {nvidia.com/gpu: "1"}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ranker
  namespace: ml
  uid: 00000000-0000-4000-8000-000000000035
spec:
  minAvailable: 1
  selector: {matchLabels: {app: ranker}}
status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
