apiVersion: v2
name: kuberth
description: A pod scheduler that decides as kube-scheduler does, and explains its decisions
type: application
version: 0.1.0
appVersion: "0.1.0"
