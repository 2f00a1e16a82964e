"""Applies manifests of custom workloads over their earlier forms, which `Intake` only replaces."""

from collections import defaultdict

from msgspec.structs import replace

from kuberth.admission.apply import apply, is_edit
from kuberth.admission.intake import Intake
from kuberth.admission.operators.description import WORKLOAD_KIND
from kuberth.admission.operators.kinds import described_kinds
from kuberth.admission.operators.undescribed import makes_pods, may_make_pods
from kuberth.objects.errors import Warn
from kuberth.objects.kinds import VIEWS
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object


class _Mergeable(Object, frozen=True):
    """Wraps a custom manifest, since `apply` merges only objects that have a view."""


def apply_custom_workloads(intake: Intake, warn: Warn) -> None:
    """Leave the last form of each custom workload in the world, and the first in `originals`."""
    world = intake.world
    kinds = {kind for kind in world.kinds() if kind not in VIEWS and may_make_pods(kind)}
    if not kinds:
        return
    described = described_kinds(world.of_kind(WORKLOAD_KIND))
    kinds = (kinds | described) - {WORKLOAD_KIND}
    forms: dict[Identity, list[int]] = defaultdict(list)
    for index, obj in enumerate(intake.sequence):
        if type(obj) is Object and obj.group_kind in kinds:
            forms[identity(at_home(obj))].append(index)
    for (kind, name, _), indexes in forms.items():
        last = intake.sequence[indexes[-1]]
        if kind not in described and not (indexes[1:] and makes_pods(last)):
            continue
        if not name:
            raise last.error("metadata.name", "is required")
        for index in indexes:
            if world.find(*identity(each := intake.sequence[index])):
                world.remove(each)
            if kind in described:  # Any other kind may have no namespaces.
                intake.sequence[index] = at_home(each)
        original, obj = None, intake.sequence[indexes[0]]
        for later in (intake.sequence[index] for index in indexes[1:]):
            original = (original or obj) if is_edit(obj, later) else None
            manifest = _Mergeable(later.api_version, later.kind, later.metadata, later.source)
            obj = apply(obj, manifest, warn) if kind in described and later.is_new else later
        world.add(obj)
        if original:
            intake.originals[identity(obj)] = original


def at_home(obj: Object) -> Object:
    """Return the object with a namespace and a name, as the API server would store it."""
    meta = obj.metadata
    name, namespace = meta.name or meta.generate_name.rstrip("-"), meta.namespace or "default"
    return replace(obj, metadata=replace(meta, name=name, namespace=namespace))
