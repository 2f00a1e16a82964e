"""The `kuberthSnapshot` field, which marks a `List` as a snapshot. This is a stored format."""

from typing import Any

from kuberth.files.documents import Document, Header
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Fields, Positive

VERSION = 1
_KEY = "kuberthSnapshot"


class _Versioned(Fields, frozen=True):
    version: Positive


class _Stamp(_Versioned, frozen=True):
    warnings: list[str] = []
    """What could not be read, which whoever opens the snapshot needs to know too."""


def stamp(warnings: list[str]) -> dict[str, Any]:
    """Return the top-level field that makes a List a snapshot with these warnings."""
    return {_KEY: _Stamp(VERSION, warnings)}


def recorded_warnings(document: Document) -> list[str]:
    """Return the warnings that a snapshot was saved with, or none for another document.

    A snapshot of a newer version raises InputError, since it might be misread.
    """
    found = document.outline.kuberth_snapshot if isinstance(document.outline, Header) else None
    if found is None:
        return []
    where = f"{document.where}: {_KEY}"
    if (version := convert(found, _Versioned, where).version) > VERSION:
        raise InputError(
            f"{document.where}: is a snapshot of version {version}, and this kuberth reads only "
            f"up to version {VERSION}; upgrade kuberth"
        )
    return convert(found, _Stamp, where).warnings
