"""`size`, for a person and as data."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from kuberth.planning.sizing.answers import Addition, Misfit, Sizing
from kuberth.planning.sizing.size import Sized
from kuberth.reports.data import decision_entries
from kuberth.reports.drain import moves_table, moving
from kuberth.reports.nodes import node_map, usage_table
from kuberth.reports.page import Lines, Mark, Page, Table
from kuberth.reports.plans import blockers_table, money, pod_notes, safety_data, safety_lines
from kuberth.reports.text import counted, some

_WIDE_GAP, _VAST_GAP = 1.1, 1.5
_FEW_PODS = 200
_OBSTACLES_SHOWN = 4
_CROWDING = "The scheduler gives empty nodes to the pods that come first, however small."


def sizing_data(answer: Sizing) -> dict[str, Any]:
    """Return the sizing as data. Scripts rely on these keys: add more, and change none."""
    return {
        "count": answer.count,
        "cost": answer.cost,
        "lowerBound": answer.lower_bound,
        "additions": answer.additions,
        "unplaced": answer.unplaced,
        "decisions": decision_entries(answer.placed),
        "unit": answer.unit,
        "feasible": answer.feasible,
        "replaced": answer.replaced,
        "moves": answer.moves,
        "blockers": answer.blockers,
        "safety": safety_data(answer.safety),
        "caveats": answer.caveats,
    }


def is_worth_reordering(answer: Sizing) -> bool:
    """Whether to search again with the largest pods first: that is quick, or may save much."""
    gap = _WIDE_GAP if len(answer.placed) <= _FEW_PODS else _VAST_GAP
    return _spent(answer) > gap * answer.lower_bound


def sizing_page(sized: Sized, reordered: Sizing | None, every_pod: bool) -> Page:
    """`reordered` is the answer with the largest pods first, if it has been worked out."""
    answer = sized.answer
    marks: dict[str, Mark] = {name: "added" for each in answer.additions for name in each.nodes}
    marks |= dict.fromkeys(answer.replaced, "removed")
    marks |= dict.fromkeys((each.node for each in answer.blockers), "blocked")
    arrivals: defaultdict[str, list[str]] = defaultdict(list)
    for each in answer.placed:
        arrivals[each.node or ""].append(f"{each.namespace}/{each.name}")
    notes = {node: f"Receives {some(pods, False)}" for node, pods in arrivals.items()}
    tables = [_additions(answer), _misfits(answer, every_pod), usage_table(sized.after, every_pod)]
    tables += [moves_table(answer.moves), blockers_table(answer.blockers, every_pod)]
    if every_pod:
        rows = sorted((each.namespace, each.name, each.node) for each in answer.placed)
        tables.append(Table("Placed pods", ["NAMESPACE", "POD", "NODE"], rows, "pod"))
    return Page(
        "Size",
        [*_sentences(answer, reordered, every_pod), *_consequences(answer), *answer.caveats],
        is_good=answer.feasible,
        tables=tables,
        maps=[
            node_map(
                sized.before,
                sized.after,
                marks,
                notes,
                lambda: pod_notes(answer.moves, answer.blockers),
            )
        ],
    )


def _additions(answer: Sizing) -> Table:
    has_domains = any(each.topology for each in answer.additions)
    header = [
        "ADD",
        "SHAPE",
        "INSTANCE TYPE",
        "ZONE",
        *["DOMAIN"] * has_domains,
        *["PRICE", "COST"] * (answer.cost is not None),
    ]
    rows = [
        [each.count, each.shape, each.instance_type or "-", each.zone or "-"]
        + [_domain(each) or "-"] * has_domains
        + ([] if each.price is None else [money(each.price), money(each.price * each.count)])
        for each in answer.additions
    ]
    return Table("Nodes to add", header, rows, "row")


def _domain(addition: Addition) -> str:
    return ", ".join(map("=".join, sorted(addition.topology.items())))


def _misfits(answer: Sizing, wide: bool) -> Table:
    alike: defaultdict[Lines, list[str]] = defaultdict(list)
    for each in answer.unplaced:
        alike[_why(each, wide)].append(each.pod)
    rows = [
        (name, why)
        for why, pods in alike.items()
        for name in (pods if wide else [some(pods, False, 1)])
    ]
    return Table("Not placed", ["NOT PLACED", "WHY"], rows, "pod" if wide else "group", leads=True)


def _why(misfit: Misfit, wide: bool) -> Lines:
    if not misfit.shapes or not all(misfit.shapes.values()):
        return Lines([misfit.message])
    first, *others = misfit.shapes.values()
    if common := [each for each in first if all(each in other for other in others)]:
        return Lines([f"On any new node: {common[0]}"])
    shapes: defaultdict[str, list[str]] = defaultdict(list)
    for shape, obstacles in misfit.shapes.items():
        shapes[", and ".join(obstacles)].append(shape)
    lines = [f"On a new {some(names, False, 1)}: {why}" for why, names in shapes.items()]
    if not wide and len(lines) > _OBSTACLES_SHOWN:
        lines[_OBSTACLES_SHOWN:] = ["and more (-o wide lists all)"]
    return Lines(lines)


def _spent(answer: Sizing) -> float:
    return answer.count if answer.cost is None else answer.cost


def _sentences(answer: Sizing, reordered: Sizing | None, listed: bool) -> Iterator[str]:
    placed, left = len(answer.placed), len(answer.unplaced)
    pods = counted(placed + left, "pending pod")
    if left:
        fit = f"{placed:,} of {pods} fit{'s' * (placed == 1)}"
    else:
        fit = {0: "no pod is waiting for one", 1: "the pending pod fits"}.get(
            placed, f"all {pods} fit"
        )
    if answer.replaced:
        old = counted(len(answer.replaced), "old node")
        emptying = f"{old} can go: {moving(answer.moves)}"
        if answer.blockers:
            emptying = f"emptying {old} is blocked by {counted(len(answer.blockers), 'pod')}"
        fit = f"{fit}, and {emptying}" if placed or left else emptying
    if not answer.additions:
        yield f"No new node helps: {fit}." if left else f"Add no node: {fit}."
        return
    yield f"Add {_bill(answer)}, {'but' if answer.blockers else 'and'} {fit}."
    if domains := [*filter(None, dict.fromkeys(map(_domain, answer.additions)))]:
        yield f"For the gangs, new nodes must join their domain: {some(domains, False)}."
    if listed:  # The table of them is then far from the answer.
        shapes = Counter[str]()
        for each in answer.additions:
            shapes[each.instance_type or f"like {each.shape}"] += each.count
        yield f"New nodes: {some([f'{n:,} {name}' for name, n in shapes.items()], False, 6)}."
    if reordered is answer:
        yield "That holds if the largest pods are created first."
    if _spent(answer) <= answer.lower_bound * (1 + 1e-6):
        yield f"No {'fewer' if answer.cost is None else 'cheaper'} nodes can hold them."
    elif answer.replaced or _has_margins(answer):
        return  # The bound knows of neither the waves nor the margins.
    elif answer.cost is None:
        yield f"A perfect packing would need at least {counted(int(answer.lower_bound), 'node')}."
    else:
        yield f"A perfect packing would cost at least {money(answer.lower_bound)}."
    if reordered is None:
        if _spent(answer) > _WIDE_GAP * answer.lower_bound:
            yield f"{_CROWDING} Try --largest-first."
    elif len(reordered.unplaced) <= left and _spent(reordered) < _spent(answer):
        yield _CROWDING
        yield f"If you create the largest first, {_bill(reordered)} will do: see --largest-first."


def _has_margins(answer: Sizing) -> bool:
    return answer.safety is not None and bool(answer.safety.survive or answer.safety.headroom)


def _consequences(answer: Sizing) -> Iterator[str]:
    if answer.additions or answer.replaced or _has_margins(answer):
        yield from safety_lines(answer.safety)
    if answer.replaced and not answer.blockers:
        yield "Cordon the old nodes, add the new, evict wave by wave, and delete the old last."


def _bill(answer: Sizing) -> str:
    nodes = counted(answer.count, "node")
    return nodes if answer.cost is None else f"{nodes} for {money(answer.cost, answer.unit)}"
