"""Lists every field that Kubernetes allows in the parts of an object that placement reads."""

from functools import cache
from typing import Any, NamedTuple, get_args

import msgspec
from msgspec import Raw

from kuberth.objects import (
    affinity,
    autoscalers,
    devices,
    node,
    pod,
    policy,
    resource_claims,
    selectors,
    storage,
    workloads,
)
from kuberth.objects.meta import Metadata

_DISKS = (
    "azureFile cephfs fc flexVolume flocker glusterfs hostPath nfs photonPersistentDisk quobyte "
    "scaleIO storageos vsphereVolume"
)
_ROLLOUT = "minReadySeconds revisionHistoryLimit"

# The parts that are checked, with the fields that are valid there but that no view reads.
_UNREAD: dict[type, str] = {
    Metadata: "clusterName deletionGracePeriodSeconds finalizers generation managedFields "
    "resourceVersion selfLink",
    pod.PodSpec: pod.IDLE_SPEC_KEYS,
    pod.Container: "args command env envFrom imagePullPolicy lifecycle livenessProbe "
    "readinessProbe resizePolicy securityContext startupProbe stdin stdinOnce "
    "terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir",
    pod.Resources: "claims",
    pod.Port: "name",
    pod.Volume: f"{_DISKS} configMap csi downwardAPI emptyDir gitRepo projected secret",
    pod.ClaimSource: "readOnly",
    node.NodeSpec: "configSource externalID podCIDR podCIDRs providerID",
    node.NodeStatus: "addresses conditions config daemonEndpoints features phase "
    "runtimeHandlers volumesAttached volumesInUse",
    node.Taint: "timeAdded",
    devices.DeviceClassSpec: "suitableNodes",
    resource_claims.ResourceClaimSpec: "controller",
    storage.ClaimSpec: "dataSource dataSourceRef",
    storage.VolumeSpec: f"{_DISKS} local mountOptions persistentVolumeReclaimPolicy",
    storage.StorageClass: "allowVolumeExpansion mountOptions parameters reclaimPolicy",
    autoscalers.AutoscalerSpec: "behavior metrics targetCPUUtilizationPercentage",
    autoscalers.ScaledObjectSpec: "advanced cooldownPeriod fallback initialCooldownPeriod "
    "pollingInterval triggers",
    policy.BudgetSpec: "unhealthyPodEvictionPolicy",
    policy.PriorityClass: "description",
    policy.RuntimeClass: "handler",
    workloads.TemplateSpec: f"{_ROLLOUT} updateStrategy",
    workloads.ReplicasSpec: "minReadySeconds",
    workloads.ReplicationControllerSpec: "minReadySeconds",
    workloads.DeploymentSpec: f"{_ROLLOUT} progressDeadlineSeconds strategy",
    workloads.StatefulSetSpec: f"{_ROLLOUT} persistentVolumeClaimRetentionPolicy "
    "podManagementPolicy serviceName updateStrategy",
    workloads.JobSpec: "activeDeadlineSeconds manualSelector maxFailedIndexes successPolicy "
    "ttlSecondsAfterFinished",
    workloads.CronJobSpec: "concurrencyPolicy failedJobsHistoryLimit schedule "
    "startingDeadlineSeconds successfulJobsHistoryLimit timeZone",
    **dict.fromkeys(
        (
            *get_args(workloads.Workload),
            autoscalers.HorizontalPodAutoscaler,
            autoscalers.ScaledObject,
            pod.Pod,
            node.Node,
            devices.DeviceClass,
            devices.DeviceTaintRule,
            devices.ResourceSlice,
            resource_claims.ResourceClaim,
            resource_claims.ResourceClaimTemplate,
            policy.LimitRange,
            policy.Namespace,
            policy.PodDisruptionBudget,
            storage.PersistentVolume,
            storage.PersistentVolumeClaim,
        ),
        "spec status",
    ),
    **dict.fromkeys(
        (
            affinity.Affinity,
            affinity.NodeAffinity,
            affinity.NodePreference,
            affinity.PodAffinity,
            affinity.PodAffinityTerm,
            affinity.PodPreference,
            affinity.SpreadConstraint,
            devices.Device,
            devices.DeviceTaint,
            devices.DeviceTaintRuleSpec,
            devices.DeviceTaintSelector,
            devices.ResourceSliceSpec,
            resource_claims.CapacityRequirements,
            resource_claims.DeviceClaim,
            resource_claims.DeviceConstraint,
            resource_claims.DeviceRequest,
            resource_claims.DeviceSubRequest,
            resource_claims.DeviceToleration,
            resource_claims.ExactDeviceRequest,
            resource_claims.ResourceClaimTemplateSpec,
            node.Toleration,
            pod.EphemeralSource,
            policy.Limit,
            policy.LimitRangeSpec,
            policy.Overhead,
            policy.RuntimeScheduling,
            selectors.LabelSelector,
            selectors.NodeRequirement,
            selectors.NodeSelector,
            selectors.NodeSelectorTerm,
            selectors.Requirement,
            storage.TopologyRequirement,
            storage.TopologyTerm,
            storage.VolumeNodeAffinity,
            workloads.JobTemplate,
            workloads.Ordinals,
            workloads.PodTemplate,
        ),
        "",
    ),
}


class Schema(NamedTuple):
    """The valid fields of one part of an object, against which `spelling` checks it."""

    read: dict[str, "Schema | None"]
    """The fields that a view reads, each with its own schema if it is checked."""
    unread: frozenset[str]
    strict: Any
    """A type that decodes only if there is no other field, here or below."""


@cache
def schema_of(view: type) -> Schema | None:
    """Return the schema of a view, or None if its fields are not checked."""
    if view not in _UNREAD:
        return None
    read: dict[str, Schema | None] = {}
    types: dict[str, Any] = dict.fromkeys(_UNREAD[view].split(), Raw)
    for field in msgspec.structs.fields(view):
        if field.name not in ("source", "unknown_keys"):
            below = read[field.encode_name] = _schema_within(field.type)
            # Whether it is a list or a mapping has been checked by the view.
            types[field.encode_name] = _one_or_many(below.strict) if below else Raw
    fields = [(name, annotation, None) for name, annotation in types.items()]
    strict = msgspec.defstruct(view.__name__, fields, forbid_unknown_fields=True, gc=False)
    return Schema(read, frozenset(types.keys() - read.keys()), strict)


def _schema_within(annotation: Any) -> Schema | None:
    if isinstance(annotation, type):
        return schema_of(annotation)
    return next(filter(None, map(_schema_within, get_args(annotation))), None)


def _one_or_many(item: Any) -> Any:
    return item | list[item] | None
