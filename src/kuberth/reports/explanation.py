"""`explain`, for a person."""

from collections.abc import Iterable, Iterator, Sequence

from kuberth.framework.answers import Candidate, Explanation, Obstacle, RejectedGroup, Suggestion
from kuberth.reports.page import Lines, Page, Table
from kuberth.reports.text import counted, left_out, paragraphs, some, table

_BEST_SHOWN = 5
_GROUPS_SHOWN = 12
_DOMAINS_SHOWN = 10
_SCATTERED = "Enough is free, but it is scattered. --make-room looks for running pods to move."


def explanation_text(explanations: Sequence[Explanation], wide: bool) -> str:
    return paragraphs(block for each in explanations for block in _blocks(each, wide))


def explanation_page(explanation: Explanation) -> Page:
    decision, name = explanation.decision, explanation.decision.name
    answer = [line.strip() for line in _answer(explanation)] + [_SCATTERED] * explanation.scattered
    edits = [
        (", and ".join(each.changes), len(each.nodes), some(each.nodes, False))
        for each in explanation.suggestions
    ]
    groups = [
        (obstacle_lines(group.obstacles), len(group.nodes), some(group.nodes, False))
        for group in explanation.rejected
    ]
    pools = [(each.pool, each.result) for each in explanation.pools]
    domains = [(each.domain, each.result) for each in explanation.domains]
    fitting = _fitting(explanation)
    plugins = _scoring_plugins(fitting)
    scores = [(node, each.total, *(each.scores[p] for p in plugins)) for node, each in fitting]
    refusals = [(n, Lines(c.reasons)) for n, c in explanation.candidates.items() if not c.feasible]
    tables = [
        Table(
            f"Ways to make {name} fit",
            ["CHANGE", "NODES THAT FIT", "WHICH"],
            edits,
            "change",
            leads=True,
        ),
        Table(f"Pools for {name}", ["POOL", "RESULT"], pools, "pool"),
        Table(f"Domains for {name}", ["DOMAIN", "RESULT"], domains, "domain"),
        Table(f"Nodes that fit {name}", ["NODE", "SCORE", *plugins], scores, "node"),
        Table(f"Obstacles for {name}", ["OBSTACLES", "NODES", "WHICH"], groups, "group"),
        Table(f"Nodes that reject {name}", ["NODE", "REASONS"], refusals, "node"),
    ]
    return Page("Explain", answer, bool(decision.node or decision.nominated_node), tables)


def obstacle_lines(obstacles: Iterable[Obstacle]) -> Lines:
    return Lines(f"{each.plugin}: {each.detail}" for each in obstacles)


def _blocks(explanation: Explanation, wide: bool) -> Iterator[list[str]]:
    yield list(_answer(explanation))
    if explanation.pools:
        yield table(["POOL", "RESULT"], [(each.pool, each.result) for each in explanation.pools])
    if explanation.domains:
        shown = explanation.domains if wide else explanation.domains[:_DOMAINS_SHOWN]
        lines = table(["DOMAIN", "RESULT"], [(each.domain, each.result) for each in shown])
        rest = len(explanation.domains) - len(shown)
        yield [*lines, left_out(rest, "domain")] if rest else lines
    yield _ranking(explanation, wide)
    if explanation.rejected:
        yield ["Rejected:", *_rejected(explanation.rejected, wide)]
    if explanation.suggestions:
        lines = [f"  {suggestion_line(each, wide)}" for each in explanation.suggestions]
        yield ["To make it fit, do any one of these:", *lines]
    if explanation.scattered:
        yield [_SCATTERED]


def _answer(explanation: Explanation) -> Iterator[str]:
    decision = explanation.decision
    subject = f"{decision.kind} {decision.namespace}/{decision.name}"
    if explanation.current_node:
        yield f"{subject} is on {explanation.current_node}. This is how it would be placed afresh."
    if decision.node:
        fitting = sum(candidate.feasible for candidate in explanation.candidates.values())
        nodes = counted(len(explanation.candidates), "node")
        loan = f", borrowed from the pool {decision.lender}" if decision.lender else ""
        yield f"{subject} goes to {decision.node}{loan}. It fits {fitting:,} of {nodes}."
    elif decision.nominated_node:
        victims = ", ".join(decision.victims)
        yield f"{subject} fits on {decision.nominated_node} only by evicting {victims}."
    else:
        yield f"{subject} cannot be placed."
    yield from message_lines(decision.message or "")


def message_lines(message: str) -> list[str]:
    """Split kube-scheduler's message, so that the part on preemption has a line of its own."""
    first, _, rest = message.partition(" preemption: ")
    return [f"  {line}" for line in (first, rest and f"preemption: {rest}") if line]


def suggestion_line(suggestion: Suggestion, wide: bool) -> str:
    nodes = suggestion.nodes
    fit = "1 node fits" if len(nodes) == 1 else f"{len(nodes):,} nodes fit"
    return f"{', '.join(suggestion.changes)}, and {fit} ({some(nodes, wide, 2)})"


def _fitting(explanation: Explanation) -> list[tuple[str, Candidate]]:
    """Return the feasible nodes: the chosen one, and then by score."""
    fitting = [(name, each) for name, each in explanation.candidates.items() if each.feasible]
    fitting.sort(key=lambda pair: (pair[0] != explanation.decision.node, -(pair[1].total or 0)))
    return fitting


def _scoring_plugins(nodes: Sequence[tuple[str, Candidate]]) -> list[str]:
    plugins = nodes[0][1].scores if nodes else ()
    return [plugin for plugin in plugins if any(each.scores[plugin] for _, each in nodes)]


def _ranking(explanation: Explanation, wide: bool) -> list[str]:
    fitting = _fitting(explanation)
    shown = fitting if wide else fitting[:_BEST_SHOWN]
    if not shown:
        return []
    plugins = _scoring_plugins(shown)
    rows = [[plugin, *(each.scores[plugin] for _, each in shown)] for plugin in plugins]
    grid: list[Sequence[object]] = [
        ["NODE" if wide else "SCORE", *(name for name, _ in shown)],
        *rows,
        ["Total", *(each.total for _, each in shown)],
    ]
    header, *body = zip(*grid, strict=True) if wide else grid
    rest = len(fitting) - len(shown)
    more = [left_out(rest, "node")] if rest else []
    return [*table([str(cell) for cell in header], body), *more]


def _rejected(groups: Sequence[RejectedGroup], wide: bool) -> Iterator[str]:
    shown = groups if wide else groups[:_GROUPS_SHOWN]
    for group in shown:
        yield f"  {counted(len(group.nodes), 'node')}: {some(group.nodes, wide)}"
        for obstacle in group.obstacles:
            yield f"    {obstacle.plugin}: {obstacle.detail}"
    if rest := sum(len(group.nodes) for group in groups[len(shown) :]):
        yield f"  {left_out(rest, 'node')}"
