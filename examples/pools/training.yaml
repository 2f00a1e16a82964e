# The speech team needs both of its nodes at once.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: training
spec:
  minMember: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: training
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels: {scheduling.x-k8s.io/pod-group: training}
      annotations: {resource.aibee.cn/pool: speech}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/training:1
          resources:
            limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "4"}
