"""Merges `matchLabelKeys` and `mismatchLabelKeys` into selectors, as the API server does."""

from typing import TypeVar

from msgspec.structs import replace

from kuberth.objects.affinity import PodAffinity, PodAffinityTerm, SpreadConstraint
from kuberth.objects.meta import Labels
from kuberth.objects.pod import PodSpec
from kuberth.objects.selectors import LabelSelector, Requirement

Term = TypeVar("Term", PodAffinityTerm, SpreadConstraint)


def label_keys(spec: PodSpec) -> list[str]:
    """Return the keys of the pod's own labels on which its selectors depend."""
    keys = [key for each in spec.topology_spread_constraints for key in each.match_label_keys]
    for side in (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity):
        for term in (*side.required, *(each.pod_affinity_term for each in side.preferred)):
            keys += term.match_label_keys + term.mismatch_label_keys
    return keys


def with_label_keys(spec: PodSpec, labels: Labels) -> PodSpec:
    """Return the spec with its selectors narrowed by the values of these labels."""
    affinity = replace(
        spec.affinity,
        pod_affinity=_merge_side(spec.affinity.pod_affinity, labels),
        pod_anti_affinity=_merge_side(spec.affinity.pod_anti_affinity, labels),
    )
    constraints = tuple(_merge(each, labels) for each in spec.topology_spread_constraints)
    return replace(spec, affinity=affinity, topology_spread_constraints=constraints)


def _merge_side(side: PodAffinity, labels: Labels) -> PodAffinity:
    if not (side.required or side.preferred):
        return side
    return PodAffinity(
        tuple(_merge(term, labels) for term in side.required),
        tuple(
            replace(each, pod_affinity_term=_merge(each.pod_affinity_term, labels))
            for each in side.preferred
        ),
    )


def _merge(term: Term, labels: Labels) -> Term:
    if term.label_selector is None:
        return term
    return replace(term, label_selector=_narrowed(term.label_selector, term, labels))


def _narrowed(
    selector: LabelSelector, term: PodAffinityTerm | SpreadConstraint, labels: Labels
) -> LabelSelector:
    unlike = term.mismatch_label_keys if isinstance(term, PodAffinityTerm) else ()
    added = (
        *(Requirement(key, "In", (labels[key],)) for key in term.match_label_keys if key in labels),
        *(Requirement(key, "NotIn", (labels[key],)) for key in unlike if key in labels),
    )
    own = selector.match_expressions
    return replace(selector, match_expressions=(*own, *(e for e in added if e not in own)))
