"""Ways in which an offline answer may not be the one that its reader expects."""

from collections.abc import Iterator

from kuberth.admission.essentials import DIGEST
from kuberth.ocm.annotations import annotations_in
from kuberth.ocm.cel.expressions import Projection
from kuberth.ocm.hub import Hub
from kuberth.ocm.settings import SORT_BY_SCORE, SPREAD_POLICY, Settings
from kuberth.ocm.verdict import Verdict


def cautions(verdict: Verdict, settings: Settings) -> Iterator[str]:
    hub, spec = verdict.attempt.hub, verdict.attempt.placement.spec
    for field, is_used, gate in (
        ("spreadPolicy", spec.spread_policy.spread_constraints, SPREAD_POLICY),
        ("sortBy", spec.sort_by == "Score", SORT_BY_SCORE),
    ):
        if is_used and not settings.gates.get(gate):
            yield f"OCM ignores spec.{field}; to apply it, add --feature-gates {gate}=true"
    if not verdict.names:
        yield "the input has no ManagedClusters: add `kubectl get managedclusters -o json` with -f"
    for text in verdict.attempt.cut_short:
        yield (
            f"the expression {text[:60]!r} costs so much that it was cut short on some clusters, "
            "which count as not matching; a hub would go on, and may select them"
        )
    for part in verdict.attempt.reads:
        if isinstance(part, Projection):
            yield from _left_out(set(annotations_in(part.paths)), hub)


def _left_out(keys: set[str | None], hub: Hub) -> Iterator[str]:
    def gather() -> set[str]:
        return set().union(*(each.metadata.annotations for each in hub.clusters))

    if keys and DIGEST in (present := hub.shared("annotations", "visible", gather)):
        for key in sorted(key or "" for key in keys - present):
            what = f"the annotation {key}, which no cluster has" if key else "all the annotations"
            yield f"CEL reads {what}, and a snapshot keeps only those that its Placements name"
