"""Finds the manifests in a folder and its subfolders."""

import os
from collections.abc import Callable, Iterable, Iterator

from kuberth.files.content import read_text
from kuberth.files.documents import Document, documents
from kuberth.files.relevance import is_dispensable
from kuberth.files.shapes import holds_objects, resembles_objects
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Object

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")


def folder_objects(
    folder: str, objects_of: Callable[[list[Document]], Iterable[Object]], warn: Warn
) -> Iterator[Object]:
    """Yield the objects that `objects_of` finds in the documents of each of the folder's files.

    A file that cannot be read is an error if placement may need it, and otherwise a warning.
    """
    for path in _candidates(folder):
        if os.path.basename(path) in _KUSTOMIZATIONS:
            warn(f"{path} is not applied: to apply it, read the output of `kubectl kustomize`")
            continue
        text = read_text(path)
        found: list[Document] = []
        try:
            found = documents(text, path, warn)
            if any(map(holds_objects, found)):
                yield from list(objects_of(found))  # All of a file, or nothing.
        except InputError as error:
            if not (found or resembles_objects(text)):
                warn(f"skipped a file that does not look like a manifest: {error}")
            elif is_dispensable(path, text, found):
                warn(f"skipped a file that placement does not need: {error}")
            else:
                raise


def _candidates(folder: str) -> Iterator[str]:
    """Yield the files depth first and by name. Links are followed, but never twice."""
    pending, seen = [folder], set()
    while pending:
        path = pending.pop()
        if (real := os.path.realpath(path)) in seen:
            continue
        if os.path.isdir(path):
            seen.add(real)
            pending += [os.path.join(path, name) for name in reversed(_visible(path))]
        elif _is_candidate(path):
            seen.add(real)
            yield path


def _visible(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None


def _is_candidate(path: str) -> bool:
    """Return whether to read a path. A pipe would block; a broken link is to be reported."""
    named = path.lower().removesuffix(".gz").endswith(_SUFFIXES)
    return named and (os.path.isfile(path) or not os.path.exists(path))
