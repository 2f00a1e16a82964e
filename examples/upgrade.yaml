# A new image for the ledger of cluster.yaml. The quota holds its three pods, but not a fourth.
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: billing}
spec:
  hard: {requests.cpu: "7"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: billing}
spec:
  replicas: 3
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
      - name: ledger
        image: registry.example.com/ledger:1.1
        resources: {requests: {cpu: "2", memory: 10Gi}}
