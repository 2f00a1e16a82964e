apiVersion: example.com/v1
kind: PriceList
metadata: {name: compute}
perCore: {aws: 0.05, gcp: 0.04}
