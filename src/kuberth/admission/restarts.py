"""Finds the changes to a pod template that restart its pods, though its digest leaves them out.

A digest is made of one template alone. These fields can only be compared between two: an absent
one may have a default, may be kept from the stored template, or may be missing from a snapshot.
"""

from kuberth.admission.essentials import DIGEST, RESTARTED
from kuberth.admission.plain import Plain, items, part

_FILE_SYSTEMS = {"azureDisk": "ext4", "scaleIO": "xfs"}


def restarts(earlier: Plain, later: Plain, defaults: bool = True) -> bool:
    """Return whether `later` has another `restartedAt`, image pull policy or `fsType`.

    Without `defaults`, only the fields that `later` states count.
    """
    before, notes = (part(each, "metadata", "annotations") for each in (earlier, later))
    if RESTARTED in notes and notes[RESTARTED] != before.get(RESTARTED):
        return True
    known, wanted = _settings(earlier, True), _settings(later, defaults)
    return any(known.get(key, value) != value for key, value in wanted.items())


def _settings(template: Plain, defaults: bool) -> dict[tuple[str, ...], object]:
    """Return the pull policies and file systems, without those that a snapshot has left out."""
    spec = part(template, "spec")
    defaults &= DIGEST not in part(template, "metadata", "annotations")
    found: dict[tuple[str, ...], object] = {}

    def note(key: tuple[object, ...], value: object, default: str) -> None:
        if value or defaults:
            found[tuple(map(str, key))] = value or default

    for each in (*items(spec, "initContainers"), *items(spec, "containers")):
        note((each.get("name"),), each.get("imagePullPolicy"), _pull_policy(each.get("image")))
    for volume in items(spec, "volumes"):
        for kind in volume.keys() - {"name"}:
            key, source = (volume.get("name"), kind), part(volume, kind)
            if kind == "image":
                note(key, source.get("pullPolicy"), _pull_policy(source.get("reference")))
            else:
                note(key, source.get("fsType"), _FILE_SYSTEMS.get(kind, ""))
    return found


def _pull_policy(image: object) -> str:
    """Return the API server's default, which is Always for the tag `latest`, stated or implied."""
    name, pinned, _ = str(image).partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or not (tag or pinned) else "IfNotPresent"
