# Every Secret that is named here must be in the release's namespace.

# No image is published: build the Dockerfile, push it, and name it here.
image:
  repository: kuberth
  tag: ""  # Empty for the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

## For every server. The same key in a server's section, such as ocm.resources, replaces the whole
## value for that server.

# One leads, and the others stand by with warm caches. Estimators and debug servers all answer.
replicas: 2
# Decide and log, but write nothing. An account then has no right to write, and takes no Lease.
# Estimators and debug servers never write, and answer as usual.
dryRun: false
verbosity: 0  # 4 or more adds debug lines.
# Memory grows with the cluster, so there is no limit by default.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
# If unset, system-cluster-critical in kube-system and none elsewhere, where GKE refuses that class
# unless a ResourceQuota covers it. Name a high class there, so that nothing preempts the servers.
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

# The Lease that the replicas compete for.
lease:
  name: ""  # Empty for the first profile's name, or else schedulerName.
  namespace: kube-system

# Fields of a KubeSchedulerConfiguration v1, such as profiles, extenders and clientConnection.
# A change restarts the pods. It goes into a ConfigMap, so mount an extender's key from a Secret.
config: {}
featureGates: {}  # Names, each true or false.
# module:Class, or an entry point's name. The image or a volume must hold them.
plugins: []
# For HTTPS. A scraper needs get on the non-resource URL /metrics.
securePort: 10259
tls:
  secret: ""  # Holds tls.crt and tls.key. Empty for a self-signed pair.
extraArgs: []  # Further flags.

rbac:
  # Further rules for the ClusterRole, such as list and watch on the kinds that plugins read.
  # They are granted under dryRun too.
  extraRules: []

# For files that the configuration names, such as an extender's certificates.
extraVolumes: []
extraVolumeMounts: []

## The other servers. Each also takes extraArgs, extraVolumes and extraVolumeMounts.
## Keys that the pod scheduler has too mean the same here.

# The default Secrets are those of Karmada's manifests. After `karmadactl init`, set both tls blocks
# below to {secret: karmada-cert, cert: karmada.crt, key: karmada.key}. Their ca, cert and key name
# the Secret's keys. These certificates are read once, so restart the pods after renewing them.
karmada:
  enabled: false
  # Of Karmada's API server.
  kubeconfig:
    secret: karmada-scheduler-config
    key: karmada.config
  schedulerName: default-scheduler  # That of the bindings to schedule.
  # On Karmada's API server.
  lease:
    name: ""  # Empty for karmada-scheduler, or for schedulerName if that is changed.
    namespace: karmada-system
  estimators:
    # Whether to call them. By default it does if estimator.members lists any.
    # Set it to call Karmada's own estimators.
    # enabled: true
    # The scheduler's certificate for those calls.
    tls:
      secret: karmada-scheduler-scheduler-estimator-client-cert  # Empty for no TLS.
      ca: ca.crt
      cert: tls.crt
      key: tls.key
  featureGates: {}  # Give it those that karmada-scheduler has.
  plugins: []

estimator:
  # Clusters, by their names in Karmada.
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
  # The certificate must cover each PREFIX-MEMBER.NAMESPACE.svc.
  # Callers need one from its authority.
  tls:
    secret: karmada-scheduler-estimator-cert  # Empty for no TLS, and to answer anyone.
    ca: ca.crt
    cert: tls.crt
    key: tls.key
  featureGates: {}

ocm:
  enabled: false
  # It shares the Lease placement-lock with OCM's own controller.
  lease:
    namespace: open-cluster-management-hub
  securePort: 8443
  tls:
    secret: ""
  featureGates: {}
  # The debug server gets these too, and the extra volumes unless it has its own.
  plugins: []
  rbac:
    extraRules: []

# It is behind the Service kuberth-ocm-debug, for a release named kuberth.
ocmDebug:
  enabled: false
  replicas: 1
  securePort: 9443
  tls:
    secret: ""
