"""Saves only what placement needs."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set

from kuberth.admission.apply import LAST_APPLIED
from kuberth.admission.operators.undescribed import makes_pods
from kuberth.admission.slimming import slim
from kuberth.admission.spelling import check_spelling
from kuberth.api.fleets import typed
from kuberth.api.saving import SECRET
from kuberth.api.setup import Setup
from kuberth.files.snapshots import stamp
from kuberth.files.write import write_objects
from kuberth.objects.gangs import GANG_ANNOTATIONS
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.teams import TEAM_KINDS
from kuberth.planning.fleets.table import FLEET_ANNOTATIONS, FLEET_OF


def save_snapshot(
    path: str | os.PathLike[str],
    objects: Sequence[Object],
    setup: Setup,
    warnings: list[str],
    kubernetes_version: str = "",
) -> Counter[GroupKind]:
    """Write the objects that placement reads, and return how many of each kind were left out.

    The file records the server's version and `warnings`, to which this may add. The objects are
    not admitted, and namesakes stay in order, so that reading them has the same effect as reading
    the originals.
    """
    for obj in objects:
        if obj.is_new and type(obj) is not Object:
            check_spelling(obj, warnings.append)  # A misspelt field is about to vanish.
        elif obj.is_new and (fleet := FLEET_OF.get(obj.group_kind)):
            fleet.load().check(obj, warnings.append)
        elif obj.is_new and obj.group_kind not in setup.kinds and makes_pods(obj):
            warnings.append(f"{obj.describe()}: is not in the snapshot, so give it with -f again")
    kinds = (VIEWS.keys() | TEAM_KINDS | FLEET_OF.keys() | setup.kinds) - {SECRET}
    annotations = FLEET_ANNOTATIONS.union(GANG_ANNOTATIONS, setup.annotations)
    left_out, slim_one = Counter[GroupKind](), _slimmer(objects, annotations)

    def kept() -> Iterator[Object]:
        for obj in objects:
            if obj.group_kind in kinds:
                yield slim_one(obj)
            else:
                left_out[obj.group_kind] += 1

    write_objects(path, kept(), stamp(warnings, kubernetes_version))
    return left_out


def _slimmer(objects: Sequence[Object], annotations: Set[str]) -> Callable[[Object], Object]:
    """Return the function that strips an object of what placement does not read.

    OCM's clusters also keep the annotations that the Placements' expressions name.
    """
    if not any(obj.kind == "ManagedCluster" for obj in objects):
        return lambda obj: slim(typed(obj), annotations)
    from kuberth.ocm.annotations import annotations_named, marked
    from kuberth.ocm.kinds import ManagedCluster
    from kuberth.ocm.placement import Placement

    views = (typed(obj) for obj in objects if obj.group_kind == Placement.GROUP_KIND)
    named = annotations_named(each for each in views if isinstance(each, Placement))
    of_clusters = {*annotations, *named} - {LAST_APPLIED}

    def slim_one(obj: Object) -> Object:
        if obj.group_kind == ManagedCluster.GROUP_KIND:
            return slim(typed(marked(obj, of_clusters)), of_clusters)
        return slim(typed(obj), annotations)

    return slim_one
