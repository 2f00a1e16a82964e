"""Saves only what placement needs."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from kuberth.admission.slimming import slim
from kuberth.admission.spelling import check_spelling
from kuberth.api.fleets import typed
from kuberth.api.saving import SECRET
from kuberth.api.setup import Setup
from kuberth.files.snapshots import stamp
from kuberth.files.write import write_objects
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.teams import TEAM_VIEWS
from kuberth.planning.fleets.table import FLEET_ANNOTATIONS, FLEET_OF


def save_snapshot(
    path: str | os.PathLike[str], objects: Sequence[Object], setup: Setup, warnings: list[str]
) -> Counter[GroupKind]:
    """Returns how many objects it left out. The file records `warnings`, to which it may add.

    The objects are not admitted, and namesakes stay in order, so that reading them has the
    same effect as reading the originals.
    """
    for obj in objects:
        if obj.is_new and type(obj) is not Object:
            check_spelling(obj, warnings.append)  # A misspelt field is about to vanish.
        elif obj.is_new and (fleet := FLEET_OF.get(obj.group_kind)):
            fleet.load().check(obj, warnings.append)
    kinds = (VIEWS.keys() | TEAM_VIEWS.keys() | FLEET_OF.keys() | setup.kinds) - {SECRET}
    annotations = FLEET_ANNOTATIONS | setup.annotations
    left_out = Counter[GroupKind]()

    def kept() -> Iterator[Object]:
        for obj in objects:
            if obj.group_kind in kinds:
                yield slim(typed(obj), annotations)
            else:
                left_out[obj.group_kind] += 1

    write_objects(path, kept(), stamp(warnings))
    return left_out
