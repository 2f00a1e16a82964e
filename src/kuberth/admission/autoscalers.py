"""Models the bounds that HorizontalPodAutoscalers and KEDA's ScaledObjects put on replicas."""

from typing import NamedTuple

from kuberth.admission.options import Level
from kuberth.admission.plain import part, written
from kuberth.objects.autoscalers import (
    PAUSED,
    PAUSED_REPLICAS,
    HorizontalPodAutoscaler,
    ScaledObject,
)
from kuberth.objects.decode import from_manifest
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.selectors import integer
from kuberth.objects.workloads import Deployment, ReplicaSet, ReplicationController, StatefulSet
from kuberth.objects.world import World

Autoscaler = HorizontalPodAutoscaler | ScaledObject
_SCALABLE = Deployment, StatefulSet, ReplicaSet, ReplicationController
_BY_KIND = {view.GROUP_KIND.kind: view.GROUP_KIND for view in _SCALABLE}


class _Bounds(NamedTuple):
    least: int
    most: int


def autoscale(world: World, originals: dict[Identity, Object], level: Level, warn: Warn) -> None:
    """Set the replicas of autoscaled workloads, and record in `originals` what they were.

    At the current level, a stored workload under a stored autoscaler is taken as it is.
    """
    scalers: list[Autoscaler] = [*world.all(HorizontalPodAutoscaler), *world.all(ScaledObject)]
    if level != "current" and not scalers:
        warn(f"the input has no autoscaler, so no workload is scaled to its {level}imum")
    # A ScaledObject comes last, and so stands for the HorizontalPodAutoscaler that KEDA makes.
    for key, scaler in {_target(each): each for each in scalers}.items():
        is_edited = scaler.is_new or identity(scaler) in originals
        if is_edited:
            _validate(scaler)
        workload = world.find(*key)
        if workload is None or (replicas := _replicas(workload)) is None:
            if is_edited or level != "current":
                target = f"{key[0].kind} {key[1]}"
                warn(f"{scaler.describe()}: has no effect, as the input has no {target} to scale")
        elif is_edited or workload.is_new or key in originals or level != "current":
            # A manifest's lower number does not last: the load is what it was.
            earlier = originals.get(key)
            had = _replicas(earlier) if earlier and not (earlier.is_new or scaler.is_new) else 0
            least, most = _bounds(scaler, replicas, level)
            sizes = {"min": least, "current": max(replicas, had or 0, least), "max": most}
            if (wanted := min(sizes[level], most)) != replicas:
                originals.setdefault(key, workload)
                world.add(_scaled(workload, wanted))


def autoscaler_of(world: World, workload: Object) -> Autoscaler | None:
    """Return the autoscaler that sets the workload's replicas, if it has one."""
    scalers: list[Autoscaler] = [*world.all(ScaledObject), *world.all(HorizontalPodAutoscaler)]
    return next((each for each in scalers if _target(each) == identity(workload)), None)


def _target(scaler: Autoscaler) -> Identity:
    target = scaler.spec.scale_target_ref
    kind = GroupKind(target.api_version.rpartition("/")[0], target.kind or "Deployment")
    if kind.group in ("", "extensions"):
        kind = _BY_KIND.get(kind.kind, kind)
    return kind, target.name, scaler.namespace


def _replicas(workload: Object) -> int | None:
    """Return the workload's replicas, or None if it is not known where its kind has them."""
    if isinstance(workload, _SCALABLE):
        return workload.spec.replicas
    spec = written(workload, "spec") if type(workload) is Object else {}
    replicas = spec.get("replicas", 1 if "template" in spec else None)
    return replicas if type(replicas) is int else None


def _bounds(scaler: Autoscaler, replicas: int, level: Level) -> _Bounds:
    if isinstance(scaler, HorizontalPodAutoscaler):
        spec = scaler.spec
        is_off = not spec.max_replicas or (
            not replicas and spec.min_replicas
        )  # Scaled to 0 by hand.
        return (
            _Bounds(replicas, replicas) if is_off else _Bounds(spec.min_replicas, spec.max_replicas)
        )
    notes, keda = scaler.metadata.annotations, scaler.spec
    if (held := integer(notes.get(PAUSED_REPLICAS, ""))) is not None and held >= 0:
        return _Bounds(held, held)
    if notes.get(PAUSED, "false").lower() not in ("false", "f", "0"):
        return _Bounds(replicas, replicas)
    is_idle = level == "current" and replicas == keda.idle_replica_count
    return _Bounds(replicas if is_idle else keda.min_replica_count, keda.max_replica_count)


def _validate(scaler: Autoscaler) -> None:
    if not scaler.spec.scale_target_ref.name:
        raise scaler.error("spec.scaleTargetRef.name", "is required")
    if isinstance(scaler, HorizontalPodAutoscaler):
        field, least, most = (
            "maxReplicas",
            max(scaler.spec.min_replicas, 1),
            scaler.spec.max_replicas,
        )
    else:
        spec = scaler.spec
        field, least, most = "maxReplicaCount", spec.min_replica_count, spec.max_replica_count
    if most < least:
        raise scaler.error(f"spec.{field}", f"must be at least the minimum, which is {least}")


def _scaled(workload: Object, replicas: int) -> Object:
    data = manifest(workload)
    data["spec"] = part(data, "spec") | {"replicas": replicas}
    return from_manifest(data, workload.source.where)
