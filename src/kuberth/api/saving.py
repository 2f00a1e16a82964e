"""Writes a world to a file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from kuberth.files.snapshots import stamp
from kuberth.files.write import write_objects
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.pod import Pod
from kuberth.objects.release import Versions
from kuberth.objects.world import World

SECRET = GroupKind("", "Secret")


def as_input(world: Iterable[Object]) -> Iterator[Object]:
    """Yield the objects from which admission makes this world again."""
    for obj in world:
        if obj.source.refusal:
            if not obj.source.generated:
                yield replace(obj, source=replace(obj.source, refusal=""))
        elif not (isinstance(obj, Pod) and obj.source.generated):
            yield obj
        # With its template's nodeName it would pass for running, so its workload makes it anew.
        elif not obj.spec.node_name:
            yield replace(obj, source=replace(obj.source, generated=False))


def save(
    world: World,
    path: str | os.PathLike[str],
    warn: Warn,
    versions: Versions,
    fields: Mapping[str, Any] | None = None,
) -> None:
    """Write the world as a List, with any further `fields` at its top level.

    Secrets are left out, as saved worlds get passed around and no placement depends on one. So
    are the pods that the API server would refuse. The server's version, and what could not be
    read from it, are recorded as in a snapshot, so that they still count when the file is read.
    """
    if versions.known or versions.gaps:
        fields = {**stamp(list(dict.fromkeys(versions.gaps)), versions.known), **(fields or {})}
    created = (obj for obj in world if not obj.source.refusal and obj.group_kind != SECRET)
    write_objects(path, as_input(created), fields)
    if secrets := world.of_kind(SECRET):
        warn(f"{os.fspath(path)}: left out {len(secrets)} Secret(s)")
