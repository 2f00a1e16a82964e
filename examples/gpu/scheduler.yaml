# Packs GPUs so that the least is left unusable. See docs/guides/gpus.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
  plugins:
    score:
      enabled:
      - {name: GpuPacking, weight: 10}
      # Ten times their defaults, so that what a pod or a node asks for still comes first.
      - {name: TaintToleration, weight: 30}
      - {name: NodeAffinity, weight: 20}
      - {name: InterPodAffinity, weight: 20}
