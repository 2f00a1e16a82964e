# No image is published: build the Dockerfile, push it, and name it here.
image:
  repository: kuberth
  tag: ""  # Empty for the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads. The others stand by with warm caches.
replicas: 2

# The spec.schedulerName of the pods to place, unless config.profiles gives names.
schedulerName: kuberth

# Decide and log, but write nothing. The account then has no right to write, and takes no Lease.
dryRun: false

lease:
  name: ""  # Empty for schedulerName.
  namespace: kube-system

# Fields of a KubeSchedulerConfiguration v1, such as profiles, extenders and clientConnection.
config: {}
featureGates: {}
# module:Class, or an entry point's name. The image must hold them.
plugins: []
verbosity: 0
securePort: 10259
extraArgs: []

rbac:
  # Further rules for the ClusterRole, such as list and watch on the kinds that plugins read.
  extraRules: []

# Memory grows with the cluster, so there is no limit by default.
resources:
  requests:
    cpu: 500m
    memory: 512Mi

priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
podAnnotations: {}

# For files that the configuration names, such as an extender's certificates.
extraVolumes: []
extraVolumeMounts: []
