"""Finds the changes to a pod template that restart its pods, though its digest leaves them out.

A digest is made of one template alone. These fields can only be compared between two: an absent
one may have a default, may be kept from the stored template, or may be missing from a snapshot.
"""

from kuberth.admission.essentials import DIGEST, RESTARTED
from kuberth.admission.plain import Plain, items, part

_FILE_SYSTEMS = {"azureDisk": "ext4", "scaleIO": "xfs"}


def restarts(earlier: Plain, later: Plain, last: Plain | None = None) -> bool:
    """Return whether `later` has another `restartedAt`, image pull policy or `fsType`.

    With `last`, `later` is a manifest that follows that one: a field that it omits returns to its
    default only if `last` stated it.
    """
    stamp = part(later, "metadata", "annotations").get(RESTARTED)
    before = part(earlier, "metadata", "annotations").get(RESTARTED)
    if stamp is not None and stamp != (before or "") and (before or not _lacks_stamp(earlier)):
        return True
    known, wanted = _settings(earlier, True), _settings(later, True)
    keys = wanted if last is None else _settings(later, False) | _settings(last, False)
    return any(known[key] != wanted[key] for key in keys if key in known and key in wanted)


def with_stamp_removed(manifest: Plain, last: Plain) -> Plain:
    """Return a manifest's template, with an empty `restartedAt` if it drops that of `last`.

    One that is merely absent is no change, as an apply keeps what `kubectl rollout restart` wrote.
    """
    notes = part(manifest, "metadata", "annotations")
    is_owned = RESTARTED in notes or RESTARTED in part(last, "metadata", "annotations")
    if notes.get(RESTARTED) or not is_owned:
        return manifest
    metadata = part(manifest, "metadata") | {"annotations": notes | {RESTARTED: ""}}
    return manifest | {"metadata": metadata}


def state_pull_policies(slimmed: Plain, whole: Plain) -> None:
    """Write the default pull policies into a snapshot's template, as the API server would have."""
    if DIGEST not in part(whole, "metadata", "annotations"):
        for kept, each in zip(_containers(slimmed), _containers(whole), strict=True):
            kept["imagePullPolicy"] = each.get("imagePullPolicy") or _pull_policy(each.get("image"))


def _lacks_stamp(template: Plain) -> bool:
    """Return whether it is from an older snapshot, which keeps no pull policy or `restartedAt`."""
    is_slimmed = DIGEST in part(template, "metadata", "annotations")
    return is_slimmed and not any("imagePullPolicy" in each for each in _containers(template))


def _containers(template: Plain) -> list[Plain]:
    spec = part(template, "spec")
    return [*items(spec, "initContainers"), *items(spec, "containers")]


def _settings(template: Plain, defaults: bool) -> dict[tuple[str, ...], object]:
    """Return the pull policies and file systems, without those that a snapshot has left out."""
    defaults &= DIGEST not in part(template, "metadata", "annotations")
    found: dict[tuple[str, ...], object] = {}

    def note(key: tuple[object, ...], value: object, default: str) -> None:
        if value or defaults:
            found[tuple(map(str, key))] = value or default

    for each in _containers(template):
        note((each.get("name"),), each.get("imagePullPolicy"), _pull_policy(each.get("image")))
    for volume in items(part(template, "spec"), "volumes"):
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
