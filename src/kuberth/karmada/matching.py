"""Finds the propagation policy that governs a resource template."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kuberth.karmada.policy import PropagationPolicy, ResourceSelector
from kuberth.karmada.templates import ResourceTemplate
from kuberth.objects.meta import Object

POLICY_NAMESPACE = "propagationpolicy.karmada.io/namespace"
POLICY_NAME = "propagationpolicy.karmada.io/name"
CLUSTER_POLICY_NAME = "clusterpropagationpolicy.karmada.io/name"

Claim = tuple[str, str]
"""A policy's namespace, which a cluster policy lacks, and its name."""


def claim_on(obj: Object) -> Claim | None:
    """Return the policy that has claimed a template or made a binding, if any.

    Karmada names it in annotations, and its old releases did so in labels.
    """
    for marks in (obj.metadata.annotations, obj.metadata.labels):
        if marks.get(POLICY_NAME) and marks.get(POLICY_NAMESPACE):
            return marks[POLICY_NAMESPACE], marks[POLICY_NAME]
        if marks.get(CLUSTER_POLICY_NAME):
            return "", marks[CLUSTER_POLICY_NAME]
    return None


class PolicyIndex:
    """The policies that are not being deleted, indexed by what their selectors name."""

    def __init__(self, policies: Iterable[PropagationPolicy]) -> None:
        self.by_claim = {
            (each.namespace, each.name): each
            for each in policies
            if not each.metadata.deletion_timestamp
        }
        self._selectors = defaultdict[
            tuple[str, ...], list[tuple[PropagationPolicy, ResourceSelector]]
        ](list)
        for policy in self.by_claim.values():
            for each in policy.spec.resource_selectors:
                namespace = policy.namespace or each.namespace
                self._selectors[each.api_version, each.kind, namespace, each.name] += [
                    (policy, each)
                ]

    def matching(self, template: ResourceTemplate) -> list[PropagationPolicy]:
        """Return the policies that select a template, the best first.

        Namespaced ones beat cluster-wide ones, and then priority, precision and name decide. Where
        the template's labels are unknown, they are taken to match.
        """
        ranked = sorted(self._matches(template), key=lambda pair: _rank(*pair))
        return list({id(policy): policy for policy, _ in ranked}.values())

    def _matches(
        self, template: ResourceTemplate
    ) -> Iterator[tuple[PropagationPolicy, ResourceSelector]]:
        api_version, kind, namespace, name, obj = template
        for place in {namespace, ""}:
            for called in (name, ""):
                for policy, selector in self._selectors.get((api_version, kind, place, called), ()):
                    if obj is None or selector.accepts(obj.metadata.labels):
                        yield policy, selector


def preemptor(
    holder: PropagationPolicy, matching: Iterable[PropagationPolicy]
) -> PropagationPolicy | None:
    """Return the best matching policy that may preempt the template's `holder`, if there is one."""

    def standing(policy: PropagationPolicy) -> tuple[bool, int]:
        return bool(policy.namespace), policy.spec.priority

    willing = (each for each in matching if each.spec.preemption == "Always")
    return next((each for each in willing if standing(each) > standing(holder)), None)


def _rank(policy: PropagationPolicy, selector: ResourceSelector) -> tuple[bool, int, int, str]:
    return not policy.namespace, -policy.spec.priority, -selector.precision, policy.name
