"""The `kuberthSnapshot` field, which marks a `List` as a snapshot. This is a stored format."""

from typing import Any

from kuberth.files.documents import Document, Header
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Fields, Positive
from kuberth.objects.release import Versions, release_of

VERSION = 1
_KEY = "kuberthSnapshot"


class _Versioned(Fields, frozen=True):
    version: Positive


class _Stamp(_Versioned, frozen=True):
    warnings: list[str] = []
    """What could not be read, which whoever opens the snapshot needs to know too."""
    kubernetes_version: str = ""
    """The API server's."""


def stamp(warnings: list[str], kubernetes_version: str = "") -> dict[str, Any]:
    """Return the top-level field that makes a List a snapshot of a server of that version."""
    return {_KEY: _Stamp(VERSION, warnings, kubernetes_version)}


def read_stamp(document: Document, warn: Warn, versions: Versions | None) -> None:
    """If the document is a snapshot, repeat its warnings and note its server's version.

    A snapshot of a newer version raises InputError, since it might be misread.
    """
    found = document.outline.kuberth_snapshot if isinstance(document.outline, Header) else None
    if found is None:
        return
    where = f"{document.where}: {_KEY}"
    if (version := convert(found, _Versioned, where).version) > VERSION:
        raise InputError(
            f"{document.where}: is a snapshot of version {version}, and this kuberth reads only "
            f"up to version {VERSION}; upgrade kuberth"
        )
    recorded = convert(found, _Stamp, where)
    for warning in recorded.warnings:
        warn(warning)
    if versions:
        versions.gaps += recorded.warnings
    if written := recorded.kubernetes_version:
        if release_of(written) is None:
            raise InputError(f"{where}: kubernetesVersion: {written[:60]!r} is not a version")
        if versions:
            versions.recorded = written
