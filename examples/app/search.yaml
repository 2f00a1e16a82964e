# This does not fit. The general nodes have over 80Gi free between them, but none has 24Gi.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: search, namespace: shop}
spec:
  replicas: 1
  serviceName: search
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers:
      - name: search
        image: registry.example.com/shop/search:8.1
        resources:
          # With no request, the API server takes the limit as the request.
          limits: {cpu: "2", memory: 24Gi}
