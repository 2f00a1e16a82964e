"""The plans that move running pods: `drain`, `resilience` and `compress`."""

from collections.abc import Collection, Sequence
from typing import TypeVar, Unpack

from msgspec.structs import replace

from kuberth.api.options import Options
from kuberth.api.prices import PriceSource, prices_of
from kuberth.api.public import World, after_plan, question_of
from kuberth.api.question import Question
from kuberth.objects.selector_text import parse_selector
from kuberth.objects.selectors import Selector
from kuberth.planning.compression.answers import Compression
from kuberth.planning.compression.protection import Protections
from kuberth.planning.exclusion import without_nodes
from kuberth.planning.margins import Margins
from kuberth.planning.moving import drain as draining
from kuberth.planning.moving import resilience as losing
from kuberth.planning.moving.answers import Drain, Resilience
from kuberth.planning.moving.doubts import unknown_among
from kuberth.planning.moving.eviction import Overrides
from kuberth.planning.moving.mover import Mover
from kuberth.planning.outcome import Outcome
from kuberth.planning.prices import Prices
from kuberth.pods.cache.usage import Usage, usage_of

_Answer = TypeVar("_Answer", Drain, Resilience, Compression)


def drain(
    world: World,
    *nodes: str,
    selector: str | None = None,
    pod_selector: str | None = None,
    force: bool = False,
    delete_emptydir_data: bool = False,
    disable_eviction: bool = False,
    evict_annotated: bool = False,
    ignore_daemonsets: bool = True,
    **options: Unpack[Options],
) -> Drain:
    """Plan the drain of these nodes: where their pods would go, or what blocks them."""
    rules = draining.DrainRules(
        Overrides(force, delete_emptydir_data, evict_annotated),
        ignore_daemonsets,
        budgets=not disable_eviction,
        pods=parse_selector(pod_selector, "pod_selector"),
    )
    labels = parse_selector(selector, "selector")
    plan, _, _, outcome = plan_drain(question_of(world, options), nodes, labels, rules)
    return plan._leading_to(after_plan(world, outcome.world))


def resilience(world: World, by: str = "node", **options: Unpack[Options]) -> Resilience:
    """Try the loss of each `node`, `zone` or `region`, or of each value of another label."""
    return try_node_losses(question_of(world, options), by)[0]


def compress(
    world: World,
    *,
    prices: PriceSource = None,
    max_limit: int = 0,
    exclude_nodes: Collection[str] = (),
    keep_tainted_nodes: bool = False,
    keep_not_ready_nodes: bool = True,
    keep_static_pod_nodes: bool = False,
    keep_volume_pod_nodes: bool = False,
    keep_cloneset_nodes: bool = False,
    move_bare_pods: bool = False,
    selector: str | None = None,
    survive: str | None = None,
    headroom: float = 0,
    price_columns: Sequence[str] = (),
    **options: Unpack[Options],
) -> Compression:
    """Find the nodes that can go, and the moves that empty them.

    The rest must `survive` the loss of any `node`, `zone` or value of a label, and have `headroom`
    percent of their cpu and memory free. `safety.holds` says whether they do.
    """
    keep = Protections(
        tainted=keep_tainted_nodes,
        not_ready=keep_not_ready_nodes,
        static_pods=keep_static_pod_nodes,
        volume_pods=keep_volume_pod_nodes,
        clone_sets=keep_cloneset_nodes,
        bare_pods=not move_bare_pods,
        selector=parse_selector(selector, "selector"),
    )
    question = question_of(world, options)
    question.world = without_nodes(question.world, exclude_nodes)
    table, margins = prices_of(prices, price_columns, question.warn), Margins(survive, headroom)
    plan, _, _, outcome = plan_compression(question, keep, table, max_limit, margins)
    return plan._leading_to(after_plan(world, outcome.world))


def plan_drain(
    question: Question,
    names: Collection[str],
    selector: Selector | None,
    rules: draining.DrainRules,
) -> tuple[Drain, Usage, Usage, Outcome]:
    """Return the plan for the named or selected nodes, the usage before and after, and its end."""
    mover = _mover(question)
    before = usage_of(mover.cache)
    plan = draining.drain(mover, draining.chosen_nodes(mover.cache.nodes, names, selector), rules)
    return _with_unknown(question, plan), before, usage_of(mover.cache), Outcome(mover.cache)


def try_node_losses(question: Question, by: str) -> tuple[Resilience, Usage]:
    """Return what the loss of each failure domain would do, and the usage without any loss."""
    mover = _mover(question)
    domains = losing.failure_domains(mover.cache.nodes, by, mover.caution)
    with question.progress("trying", "losses", len(domains)) as advance:
        found = losing.resilience(mover, by, domains, advance)
    at_risk = (pod for rows in domains.values() for row in rows for pod in mover.residents[row])
    found = replace(found, unknown=unknown_among(mover, at_risk), caveats=tuple(mover.caveats))
    return _with_unknown(question, found), usage_of(mover.cache)


def plan_compression(
    question: Question, keep: Protections, prices: Prices | None, limit: int, margins: Margins
) -> tuple[Compression, Usage, Usage, Outcome]:
    """Return a plan to remove up to `limit` nodes (0 is any), and the rest as `plan_drain`."""
    # Imported here, so that `drain` and `resilience` start without the search.
    from kuberth.planning.compression import compress as compressing

    mover = _mover(question)
    plan, after, end = compressing.compress(mover, keep, prices, limit, margins, question.settings)
    return _with_unknown(question, plan), usage_of(mover.cache), after, end


def _with_unknown(question: Question, answer: _Answer) -> _Answer:
    """Give the question and its answer each other's unknown workloads."""
    question.unknown += answer.unknown
    return replace(answer, unknown=tuple(question.doubts()))


def _mover(question: Question) -> Mover:
    return Mover(question.world, question.settings, question.warn)
