apiVersion: v2
name: kuberth
description: Schedulers for pods, Karmada and Open Cluster Management, which explain their decisions
type: application
version: 0.1.0
appVersion: "0.1.0"
