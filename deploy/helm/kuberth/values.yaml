# No image is published: build the Dockerfile, push it, and name it here.
image:
  repository: kuberth
  tag: ""  # Empty for the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

## For every server, unless its own section below has the same key.

# Where there is an election, one leads and the others stand by with warm caches.
replicas: 2
# Decide and log, but write nothing. An account then has no right to write, and takes no Lease.
dryRun: false
verbosity: 0
# Memory grows with the cluster, so there is no limit by default.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
# If unset, system-cluster-critical in kube-system and none elsewhere, where GKE refuses that class.
# priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
podAnnotations: {}

## For the pod scheduler alone.

pods:
  enabled: true

# The spec.schedulerName of the pods to place, unless config.profiles gives names.
schedulerName: kuberth

lease:
  name: ""  # Empty for the first profile's name, or else schedulerName.
  namespace: kube-system

# Fields of a KubeSchedulerConfiguration v1, such as profiles, extenders and clientConnection.
config: {}
featureGates: {}
# module:Class, or an entry point's name. The image must hold them.
plugins: []
securePort: 10259
tls:
  secret: ""  # Holds tls.crt and tls.key. Empty for a self-signed pair.
extraArgs: []

rbac:
  # Further rules for the ClusterRole, such as list and watch on the kinds that plugins read.
  extraRules: []

# For files that the configuration names, such as an extender's certificates.
extraVolumes: []
extraVolumeMounts: []

## The other servers. Each also takes extraArgs, extraVolumes and extraVolumeMounts.
## Secrets must be in the release's namespace. The default names are those of Karmada's manifests.

karmada:
  enabled: false
  # Of Karmada's API server.
  kubeconfig:
    secret: karmada-scheduler-config
    key: karmada.config
  schedulerName: default-scheduler
  lease:
    name: ""  # Empty for karmada-scheduler, or for schedulerName if that is changed.
    namespace: karmada-system
  estimators:
    # Whether to call them. By default it does if estimator.members lists any.
    # enabled: true
    tls:
      secret: karmada-scheduler-scheduler-estimator-client-cert  # Empty for no TLS.
      ca: ca.crt
      cert: tls.crt
      key: tls.key
  featureGates: {}
  plugins: []

estimator:
  # Each gets an estimator, and may have its own replicas and resources.
  members: []
  # - name: member1  # Its kubeconfig is the key member1-kubeconfig of the Secret of that name.
  # - name: member2
  #   kubeconfig: {secret: members, key: member2}
  # - name: host
  #   inCluster: true  # It is this cluster, so the chart grants the rights.

  # The scheduler dials PREFIX-MEMBER in the release's namespace.
  servicePrefix: karmada-scheduler-estimator
  port: 10352
  tls:
    secret: karmada-scheduler-estimator-cert  # Empty for no TLS, and to answer anyone.
    ca: ca.crt
    cert: tls.crt
    key: tls.key
  featureGates: {}

ocm:
  enabled: false
  lease:
    namespace: open-cluster-management-hub
  securePort: 8443
  tls:
    secret: ""
  featureGates: {}
  # The debug server gets these too, and the extra volumes.
  plugins: []
  rbac:
    extraRules: []

ocmDebug:
  enabled: false
  replicas: 1
  securePort: 9443
  tls:
    secret: ""
