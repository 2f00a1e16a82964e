"""Which nodes to add so that the pending pods fit."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from msgspec import structs

from kuberth.api.mappings import read_mapping
from kuberth.api.options import Options, Path, warn
from kuberth.api.prices import PriceSource, prices_of
from kuberth.api.public import World, after_plan, question_of
from kuberth.api.question import Question
from kuberth.files.read import read_objects
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Name
from kuberth.objects.node import Node
from kuberth.objects.selector_text import parse_selector
from kuberth.objects.selectors import Selector
from kuberth.planning.margins import Margins
from kuberth.planning.moving.doubts import caveats_of, unknown_among
from kuberth.planning.moving.mover import Mover
from kuberth.planning.prices import Prices
from kuberth.planning.sizing import size as sizing
from kuberth.planning.sizing.answers import Sizing
from kuberth.planning.sizing.shapes import Choice, shapes_among


def size(
    world: World,
    *,
    shapes: Sequence[Path | Mapping[str, Any]] = (),
    like: Sequence[str] = (),
    zones: Sequence[str] = (),
    prices: PriceSource = None,
    largest_first: bool = False,
    replace: str | None = None,
    survive: str | None = None,
    headroom: float = 0,
    price_columns: Sequence[str] = (),
    **options: Unpack[Options],
) -> Sizing:
    """The fewest nodes to add so that the pending pods fit, or with `prices` the cheapest.

    They copy the Node manifests in `shapes` and the nodes named in `like`, or else any worker node.
    They also take the pods of the nodes that `replace` selects. The margins are as for `compress`.
    """
    if isinstance(shapes, str | os.PathLike | Mapping):
        raise InputError("shapes: expected a list of paths or Node manifests")
    names = convert(like, list[Name], "like"), convert(zones, list[Name], "zones")
    choice = Choice(list(read_shapes(shapes, warn)), *names)
    goal = sizing.Goal(Margins(survive, headroom), replaced_by(replace, "replace"))
    table = prices_of(prices, price_columns, warn)
    sized = plan_nodes(question_of(world, options), choice, goal, table, largest_first)
    return sized.answer._leading_to(after_plan(world, sized.world))


def replaced_by(text: str | None, where: str) -> Selector | None:
    """Parse the selector of the nodes to replace. An empty one is an error, not every node."""
    if text is not None and not text.strip():
        raise InputError(f"{where}: expected labels, such as pool=old")
    return parse_selector(text, where)


def plan_nodes(
    question: Question,
    choice: Choice,
    goal: sizing.Goal,
    prices: Prices | None,
    largest_first: bool,
) -> sizing.Sized:
    """Find the fewest nodes of the chosen shapes that will do, or with `prices` the cheapest."""
    world, settings = question.world, question.settings
    with question.progress("trying", "sets of nodes") as advance:
        sized = sizing.size(
            world, settings, question.warn, choice, goal, prices, largest_first, advance
        )
    moved, caveats = {move.pod for move in sized.answer.moves}, tuple[str, ...]()
    if world.all(Node) and (moved or goal.margins.survive):
        mover = Mover(world, settings, lambda _: None, as_is=True)
        pods = [pod for residents in mover.residents for pod in residents]
        leaving = [pod for pod in pods if pod.pod.key in moved]
        question.unknown += unknown_among(mover, pods if goal.margins.survive else leaving)
        caveats = caveats_of(mover, leaving, with_losses=True) if leaving else ()
    answer = structs.replace(sized.answer, unknown=tuple(question.doubts()), caveats=caveats)
    return dataclasses.replace(sized, answer=answer)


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
