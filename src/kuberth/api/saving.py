"""Writes a world to a file."""

import os

from kuberth.files.write import write_objects
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind
from kuberth.objects.world import World

_SECRET = GroupKind("", "Secret")


def save(world: World, path: str | os.PathLike[str], warn: Warn) -> None:
    """Saved worlds get passed around, and no placement depends on a Secret."""
    kinds = (kind for kind in world.kinds() if kind != _SECRET)
    write_objects(path, (obj for kind in kinds for obj in world.of_kind(kind)))
    if secrets := world.of_kind(_SECRET):
        warn(f"{os.fspath(path)}: left out {len(secrets)} Secret(s)")
