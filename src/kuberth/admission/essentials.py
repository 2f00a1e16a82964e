"""The allow-list for snapshots: the fields that placement, drains and pools read."""

from collections.abc import Set
from functools import cache
from typing import Any

from msgspec import inspect

from kuberth.objects.autoscalers import PAUSED, PAUSED_REPLICAS
from kuberth.objects.devices import OpaqueConfiguration
from kuberth.objects.meta import Metadata, Object
from kuberth.objects.node import NodeCondition
from kuberth.objects.pod import (
    SPEC_KEYS,
    Condition,
    Container,
    EmptyDirSource,
    EphemeralSource,
    PodSpec,
)
from kuberth.objects.policy import (
    ALLOWED_TOLERATIONS,
    DEFAULT_TOLERATIONS,
    NODE_SELECTOR,
    PROJECT_NODE_SELECTOR,
    BudgetStatus,
    ResourceQuota,
    ServiceSpec,
)
from kuberth.objects.resource_claims import EXTENDED_RESOURCE_CLAIM, POD_CLAIM_NAME
from kuberth.objects.storage import BIND_COMPLETED, SELECTED_NODE, PersistentVolumeClaim

DIGEST = "kuberth/digest"
"""On a pod or a template in a snapshot: stands for the fields that were left out."""
OUTLINE = "kuberth/outline"
"""On an object in a snapshot: the keys of the manifest that was applied last, without values."""
RESTARTED = "kubectl.kubernetes.io/restartedAt"

ANNOTATIONS = frozenset(
    {
        DIGEST,
        OUTLINE,
        RESTARTED,
        BIND_COMPLETED,
        EXTENDED_RESOURCE_CLAIM,
        POD_CLAIM_NAME,
        SELECTED_NODE,
        NODE_SELECTOR,
        PROJECT_NODE_SELECTOR,
        DEFAULT_TOLERATIONS,
        ALLOWED_TOLERATIONS,
        PAUSED,
        PAUSED_REPLICAS,
        "batch.kubernetes.io/job-completion-index",
        "batch.kubernetes.io/job-index-failure-count",
        "cluster-autoscaler.kubernetes.io/daemonset-pod",
        "cluster-autoscaler.kubernetes.io/enable-ds-eviction",
        "cluster-autoscaler.kubernetes.io/safe-to-evict",
        "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes",
        "cluster-autoscaler.kubernetes.io/scale-down-disabled",
        "controller.kubernetes.io/pod-deletion-cost",
        "deprecated.daemonset.template.generation",
        "gpu-fraction",
        "gpu-fraction-num-devices",
        "gpu-memory",
        "karpenter.sh/do-not-consolidate",
        "karpenter.sh/do-not-disrupt",
        "karpenter.sh/do-not-evict",
        "kuberth/gpus",
        "kubernetes.io/config.mirror",
        "kubernetes.io/config.source",
        "resource.aibee.cn/pool",
        "storage.alpha.kubernetes.io/migrated-plugins",
        "storageclass.beta.kubernetes.io/is-default-class",
        "storageclass.kubernetes.io/is-default-class",
        "volume.beta.kubernetes.io/storage-class",
    }
)

Shape = dict[str, Any] | None
"""The keys to keep in a mapping, or in each mapping of a list. None keeps the whole value."""
_ALLOWED_ANNOTATIONS: Shape = {}
"""Stands for a set of keys that is known only once the plugins are."""


def _keys(*names: str) -> dict[str, Shape]:
    return dict.fromkeys(names)


def essentials(data: Any, view: type, annotations: Set[str] = ANNOTATIONS) -> Any:
    """Return a copy of a view's plain data with only the allowed fields and annotations."""
    return _pick(data, _shape_of(view), annotations)


def _pick(value: Any, shape: Shape, annotations: Set[str]) -> Any:
    if shape is None:
        return value
    if isinstance(value, list):
        return [_pick(item, shape, annotations) for item in value]
    if not isinstance(value, dict):
        return None
    if shape is _ALLOWED_ANNOTATIONS:
        return {key: item for key, item in value.items() if key in annotations}
    kept = {k: _pick(item, shape[k], annotations) for k, item in value.items() if k in shape}
    if "<unknown>" in shape:
        # A pod's unknown keys stay, so that it is still not modelled. Their values may be secret.
        kept |= {k: {} for k, item in value.items() if k not in SPEC_KEYS and item is not None}
    return kept


@cache
def _shape_of(view: type) -> Shape:
    """Return a view's allowed keys. They come from its fields, so none can be forgotten."""
    info = inspect.type_info(view)
    assert isinstance(info, inspect.StructType)
    shape = {field.encode_name: _shape_in(field.type) for field in info.fields}
    shape.pop("<source>", None)
    if view is Condition:
        del shape["message"]  # Free text, which can quote anything.
    if view is OpaqueConfiguration:
        del shape["parameters"]  # A driver's settings, which can hold anything.
    if issubclass(view, Object):
        shape["status"] = (shape.get("status") or {}) | {"observedGeneration": None}
    return shape | _beyond(view)


def _shape_in(info: inspect.Type) -> Shape:
    match info:
        case inspect.StructType(cls=view):
            return _shape_of(view)
        case inspect.CollectionType(item_type=inner):
            return _shape_in(inner)
        case inspect.UnionType(types=options):
            return next(filter(None, map(_shape_in, options)), None)
    return None


def _beyond(view: type) -> dict[str, Shape]:
    """Return the keys for which the allow-list differs from the view."""
    if view is EphemeralSource:
        return {"volumeClaimTemplate": _shape_of(PersistentVolumeClaim)}
    return _EXTRAS.get(view, {})


_EXTRAS: dict[type, dict[str, Shape]] = {
    Metadata: {"annotations": _ALLOWED_ANNOTATIONS},
    PodSpec: _keys("restartPolicy", "activeDeadlineSeconds", "os"),
    Container: _keys("imagePullPolicy"),
    EmptyDirSource: _keys("sizeLimit"),
    NodeCondition: _keys("reason"),
    BudgetStatus: _keys("expectedPods"),
    # Quotas count load balancers and node ports.
    ServiceSpec: _keys("type", "allocateLoadBalancerNodePorts") | {"ports": _keys("nodePort")},
    ResourceQuota: {
        "spec": _keys("hard", "scopes", "scopeSelector"),
        "status": _keys("hard", "used"),
    },
}
