"""Which nodes to add so that the pending pods fit."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from kuberth.api.mappings import read_mapping
from kuberth.api.options import Options, Path, warn
from kuberth.api.prices import prices_of
from kuberth.api.public import World, question_of
from kuberth.api.question import Question
from kuberth.files.read import read_objects
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Name
from kuberth.objects.node import Node
from kuberth.planning.sizing import size as sizing
from kuberth.planning.sizing.answers import Sizing
from kuberth.planning.sizing.shapes import Choice, shapes_among


def size(
    world: World,
    *,
    shapes: Sequence[Path | Mapping[str, Any]] = (),
    like: Sequence[str] = (),
    zones: Sequence[str] = (),
    prices: Path | Mapping[str, float] | None = None,
    largest_first: bool = False,
    **options: Unpack[Options],
) -> Sizing:
    """The fewest nodes to add so that the pending pods fit, or with `prices` the cheapest.

    They copy the Node manifests in `shapes` and the nodes named in `like`, or else any worker node.
    """
    if isinstance(shapes, str | os.PathLike | Mapping):
        raise InputError("shapes: expected a list of paths or Node manifests")
    names = convert(like, list[Name], "like"), convert(zones, list[Name], "zones")
    choice = Choice(list(read_shapes(shapes, warn)), *names)
    return plan_nodes(question_of(world, options), choice, prices_of(prices), largest_first).answer


def plan_nodes(
    question: Question, choice: Choice, prices: Mapping[str, float] | None, largest_first: bool
) -> sizing.Sized:
    """Find the fewest nodes of the chosen shapes that will do, or with `prices` the cheapest."""
    world, settings = question.world, question.settings
    with question.progress("trying", "sets of nodes") as advance:
        return sizing.size(world, settings, question.warn, choice, prices, largest_first, advance)


def read_shapes(sources: Iterable[Path | Mapping[str, Any]], warn: Warn) -> Iterator[Node]:
    """Yield the Node manifests in these files, folders and mappings."""
    for number, source in enumerate(sources):
        if isinstance(source, Mapping):
            where = f"shapes[{number}]"
            yield from shapes_among(read_mapping(source, where, warn), where, warn)
        elif isinstance(source, str | os.PathLike):
            yield from shapes_among(read_objects([source], warn), os.fspath(source), warn)
        else:
            raise InputError(f"shapes[{number}]: expected a path or a Node manifest")
