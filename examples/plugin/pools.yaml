apiVersion: example.com/v1
kind: NodePool
metadata: {name: general}
spec: {price: 0.4}
---
apiVersion: example.com/v1
kind: NodePool
metadata: {name: gpu}
spec: {price: 1.6, reservedFor: [ml]}
