"""Leaves out the parts of `helm template`'s output that an install or upgrade does not apply."""

import re
from collections.abc import Iterable, Iterator

from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object

_PREAMBLE = re.compile(
    rb"(?<![^\r\n])(?:Pulled: \S+|Digest: sha256:\w+)(?:[ \t]+#[^\r\n]*|[ \t]*)(?![^\r\n])"
)
_HOOK = "helm.sh/hook"
_RUN = frozenset(("pre-install", "post-install", "pre-upgrade", "post-upgrade"))


def without_preamble(text: bytes) -> bytes:
    """Blank the lines that Helm prints when it pulls a chart from an OCI registry."""
    return _PREAMBLE.sub(b"", text) if b"Pulled: " in text else text


def without_idle_hooks(objects: Iterable[Object], warn: Warn) -> Iterator[Object]:
    """Yield the objects, except new hooks that run only for a test, a rollback or a deletion."""
    skipped = []
    for obj in objects:
        if _HOOK in obj.metadata.annotations and _is_idle(obj):
            skipped.append(f"{obj.kind} {obj.key}")
        else:
            yield obj
    if skipped:
        warn(f"skipped Helm hooks that an install or upgrade does not run: {', '.join(skipped)}")


def _is_idle(hook: Object) -> bool:
    events = (each.strip().lower() for each in hook.metadata.annotations[_HOOK].split(","))
    # A pod with an owner has the annotation from its template, where Helm does not look.
    return hook.is_new and not hook.metadata.owner_references and _RUN.isdisjoint(events)
