# Together they ask for exactly eight GPUs.
apiVersion: batch/v1
kind: Job
metadata: {name: notebook, namespace: ml}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {gpu-fraction: "0.3"}
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/notebook:1
        resources:
          requests: {cpu: 2, memory: 8Gi}
---
apiVersion: batch/v1
kind: Job
metadata: {name: embed, namespace: ml}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {gpu-fraction: "0.7"}
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/embed:1
        resources:
          requests: {cpu: 6, memory: 24Gi}
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune, namespace: ml}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/tune:1
        resources:
          requests: {cpu: 8, memory: 32Gi}
          limits: {nvidia.com/gpu: 1}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  parallelism: 1
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/train:1
        resources:
          requests: {cpu: 32, memory: 128Gi}
          limits: {nvidia.com/gpu: 4}
