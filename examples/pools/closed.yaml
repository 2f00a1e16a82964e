# The speech team gives up its nodes, which then fall to the default pool.
apiVersion: resource.aibee.cn/v1alpha1
kind: Pool
metadata:
  name: speech
spec: {}
