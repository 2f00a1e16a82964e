"""The annotations of clusters that CEL reads, for snapshots to keep."""

from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from kuberth.admission.essentials import DIGEST
from kuberth.cel.environment import CompileError, Path
from kuberth.framework.fleet.views import patched
from kuberth.objects.meta import Object
from kuberth.ocm.cel.environment import compile_selector, paths_read
from kuberth.ocm.placement import Placement

_PATH = "metadata", "annotations"


def annotations_in(paths: Iterable[Path]) -> Iterator[str | None]:
    """Yield the annotation keys that these paths into a cluster read. None stands for all."""
    for path in paths:
        if path[:2] == _PATH[: len(path)]:
            yield path[2] if len(path) > 2 else None


def annotations_named(placements: Iterable[Placement]) -> set[str]:
    """Return the annotation keys that the placements' CEL expressions name."""
    expressions = {
        text: placement
        for placement in placements
        for predicate in placement.spec.predicates
        for text in predicate.required_cluster_selector.cel_selector.cel_expressions
        if "annotations" in text
    }
    named: set[str] = set()
    for text, placement in expressions.items():
        with suppress(CompileError):  # It reads nothing.
            paths = paths_read(compile_selector(text, placement))
            named.update(filter(None, annotations_in(paths)))
    return named


def marked(cluster: Object, kept: Set[str]) -> Object:
    """Give a cluster a marker annotation if a snapshot will drop some that are not in `kept`.

    To CEL, a cluster without annotations differs from one that merely lacks a key.
    """
    if cluster.metadata.annotations.keys() <= kept:
        return cluster
    return patched(cluster, {"metadata": {"annotations": {DIGEST: ""}}})
