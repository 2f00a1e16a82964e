"""Which custom kinds are described, and which must be read from a live cluster."""

from collections.abc import Collection, Iterable
from functools import cache

from kuberth.admission.operators.catalog import CATALOG
from kuberth.admission.operators.description import WORKLOAD_KIND, Description, described_by
from kuberth.admission.operators.undescribed import makes_pods
from kuberth.objects.decode import convert
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.workloads import Workload


@cache
def built_in(kind: GroupKind) -> Description | None:
    """Return the catalog's description of the kind, or None."""
    return convert(CATALOG[kind], Description, str(kind)) if kind in CATALOG else None


def described_kinds(objects: Iterable[Object]) -> set[GroupKind]:
    """Return the kinds of the catalog, and those of the WorkloadKinds among the objects."""
    return {*CATALOG, *(described_by(o)[0] for o in objects if o.group_kind == WORKLOAD_KIND)}


def kinds_to_read(manifests: Collection[Object]) -> list[GroupKind]:
    """Return the custom kinds whose stored workloads these manifests may change."""
    custom = [obj for obj in manifests if type(obj) is Object and obj.group_kind != WORKLOAD_KIND]
    described = described_kinds(manifests)
    kinds = {obj.group_kind for obj in custom if obj.group_kind in described or makes_pods(obj)}
    if any(isinstance(obj, Workload) for obj in manifests):
        kinds.update(kind for kind, spec in CATALOG.items() if "workloadRef" in spec)
    return sorted(kinds)
