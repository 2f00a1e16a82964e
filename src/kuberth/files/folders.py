"""Finds the manifests in a folder and its subfolders."""

import os
from collections.abc import Iterator

from kuberth.files.content import read_text
from kuberth.files.documents import Document, documents
from kuberth.files.shapes import holds_objects, resembles_objects
from kuberth.objects.errors import InputError, Warn

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")


def folder_documents(folder: str, warn: Warn) -> Iterator[Document]:
    """Yield the documents of every file that holds Kubernetes objects.

    A file that does not parse is an error if it looks like a manifest, and otherwise a warning.
    """
    for path in _candidates(folder):
        if os.path.basename(path) in _KUSTOMIZATIONS:
            warn(f"{path} is not applied: to apply it, read the output of `kubectl kustomize`")
            continue
        text = read_text(path)
        try:
            found = documents(text, path, warn)
        except InputError as error:
            if resembles_objects(text):
                raise
            warn(f"skipped a file that does not look like a manifest: {error}")
            continue
        if any(map(holds_objects, found)):
            yield from found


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
