"""Ways in which an offline answer may not be the one that its reader expects."""

from collections.abc import Iterator

from kuberth.admission.essentials import OUTLINE
from kuberth.ocm.cel.expressions import Projection
from kuberth.ocm.kinds import ManagedCluster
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
    if any(
        isinstance(each, Projection) and _reads_annotations(each) for each in verdict.attempt.reads
    ):
        clusters = hub.world.all(ManagedCluster)
        if not any(each.metadata.annotations.keys() - {OUTLINE} for each in clusters):
            yield "CEL reads annotations, yet no cluster has any: a snapshot leaves them out"


def _reads_annotations(projection: Projection) -> bool:
    return "annotations" in ((projection.outline or {}).get("metadata") or {})
