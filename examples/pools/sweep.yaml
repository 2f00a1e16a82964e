# The vision team asks for more GPUs than it owns.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  template:
    metadata:
      annotations: {resource.aibee.cn/pool: vision}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/sweep:1
          resources:
            limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "4"}
