"""`explain` for a binding or a placement, for a person."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from kuberth.framework.answers import Obstacle
from kuberth.framework.fleet.answers import ClusterCandidate, FleetExplanation
from kuberth.reports.explanation import obstacle_lines
from kuberth.reports.fleet import node_count_table, spread_text
from kuberth.reports.page import Page, Table, table_lines
from kuberth.reports.text import counted, left_out, paragraphs, some

_GROUPS_SHOWN = 12


def fleet_explanation_text(explanation: FleetExplanation, wide: bool) -> str:
    tables = _feasible(explanation), node_count_table([explanation.decision])
    rejected = {
        f"Rejected{by}:": list(_rejected(candidates, wide))
        for by, candidates in _judged(explanation).items()
    }
    return paragraphs(
        [
            list(_answer(explanation, wide)),
            *(table_lines(each, wide) for each in tables),
            *([title, *lines] for title, lines in rejected.items() if lines),
        ]
    )


def fleet_explanation_page(explanation: FleetExplanation) -> Page:
    decision = explanation.decision
    feasible = replace(_feasible(explanation), title=f"Clusters that {decision.name} may use")
    tables = [feasible, node_count_table([decision])]
    for by, candidates in _judged(explanation).items():
        rows = [(n, obstacle_lines(c.obstacles)) for n, c in candidates.items() if not c.feasible]
        title = f"Clusters that reject {decision.name}{by}"
        tables.append(Table(title, ["CLUSTER", "OBSTACLES"], rows, "cluster"))
    answer = [line.strip() for line in _answer(explanation, wide=False)]
    return Page("Explain", answer, decision.placed, tables)


def _judged(explanation: FleetExplanation) -> Mapping[str, Mapping[str, ClusterCandidate]]:
    """Return the candidates of each affinity, by the words that name it after a heading."""
    judged = {f" under the affinity {term}": each for term, each in explanation.affinities.items()}
    return judged or {"": explanation.candidates}


def _answer(explanation: FleetExplanation, wide: bool) -> Iterator[str]:
    decision, candidates = explanation.decision, explanation.candidates.values()
    subject = decision.subject.replace("/", " ", 1)
    where = spread_text(decision.clusters, wide) if decision.clusters else "no cluster"
    if decision.placed:
        verb = "stays on" if decision.clusters == decision.previous != {} else "goes to"
        feasible, size = sum(each.feasible for each in candidates), len(candidates)
        yield f"{subject} {verb} {where}. It may use {feasible:,} of {counted(size, 'cluster')}."
    else:
        yield f"{subject} is not placed{f', and is left on {where}' if decision.clusters else ''}."
        if decision.message:
            yield f"  {decision.message}"
    yield from explanation.notes


def _feasible(explanation: FleetExplanation) -> Table:
    """Tabulate the feasible clusters and their scores, leaving out the empty columns."""
    decision = explanation.decision
    feasible = [(name, each) for name, each in explanation.candidates.items() if each.feasible]
    feasible.sort(key=lambda pair: (pair[0] not in decision.clusters, -(pair[1].total or 0)))
    plugins = dict.fromkeys(p for _, each in feasible for p in each.scores if each.scores[p])
    columns: dict[str, list[object]] = {
        "CLUSTER": [name for name, _ in feasible],
        **{plugin: [each.scores.get(plugin, 0) for _, each in feasible] for plugin in plugins},
        "SCORE": [each.total for _, each in feasible],
        "ROOM": [each.room for _, each in feasible],
    }
    for title, clusters in (("BEFORE", decision.previous), ("AFTER", decision.clusters)):
        counts = {name: "yes" if n is None else n for name, n in clusters.items()}
        columns[title] = [counts.get(name) for name, _ in feasible]
    shown = {
        title: ["-" if cell is None else cell for cell in cells]
        for title, cells in columns.items()
        if any(cell is not None for cell in cells)
    }
    return Table("Feasible", list(shown), list(zip(*shown.values(), strict=True)), "cluster")


def _rejected(candidates: Mapping[str, ClusterCandidate], wide: bool) -> Iterator[str]:
    alike = defaultdict[tuple[Obstacle, ...], list[str]](list)
    for name, each in candidates.items():
        if not each.feasible:
            alike[each.obstacles].append(name)
    groups = sorted(alike.items(), key=lambda pair: len(pair[0]))
    for obstacles, names in groups[: None if wide else _GROUPS_SHOWN]:
        yield f"  {counted(len(names), 'cluster')}: {some(names, wide)}"
        yield from (f"    {each.plugin}: {each.detail}" for each in obstacles)
    if not wide and (rest := sum(len(names) for _, names in groups[_GROUPS_SHOWN:])):
        yield f"  {left_out(rest, 'cluster')}"
