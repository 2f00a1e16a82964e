"""Models the admission plugins that read a Namespace's annotations."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from kuberth.admission.charges import is_best_effort
from kuberth.objects.decode import convert
from kuberth.objects.meta import Labels, Object
from kuberth.objects.node import Toleration
from kuberth.objects.pod import PodSpec
from kuberth.objects.policy import (
    ALLOWED_TOLERATIONS,
    DEFAULT_TOLERATIONS,
    NODE_SELECTOR,
    PROJECT_NODE_SELECTOR,
)
from kuberth.objects.world import World

POD_NODE_SELECTOR = "PodNodeSelector"
TOLERATION_RESTRICTION = "PodTolerationRestriction"
POLICY_ANNOTATIONS = frozenset(
    {NODE_SELECTOR, PROJECT_NODE_SELECTOR, DEFAULT_TOLERATIONS, ALLOWED_TOLERATIONS}
)
_MEMORY_PRESSURE = Toleration("node.kubernetes.io/memory-pressure", "Exists", effect="NoSchedule")


@dataclass(frozen=True)
class NamespacePolicy:
    """What one Namespace adds to its pods, and asks of them."""

    node_selector: Labels
    project_node_selector: Labels
    """OpenShift's, which its DaemonSet controller heeds too."""
    tolerations: tuple[Toleration, ...]
    allowed_tolerations: tuple[Toleration, ...]
    """Empty allows any."""

    def apply(self, spec: PodSpec) -> PodSpec:
        """Return the spec with the defaults. A selector of its own stays, even if it conflicts."""
        selector = self.project_node_selector | self.node_selector | spec.node_selector
        defaults = self.tolerations
        if (defaults or self.allowed_tolerations) and not is_best_effort(spec):
            defaults = (*defaults, _MEMORY_PRESSURE)
        added = (each for each in defaults if not _is_within(each, spec.tolerations))
        return replace(spec, node_selector=selector, tolerations=(*spec.tolerations, *added))

    def objection(self, spec: PodSpec) -> tuple[str, str] | None:
        """Return the plugin that refuses a spec from `apply`, and its reason, or else None."""
        selectors = {"namespace": self.node_selector, "project": self.project_node_selector}
        for scope, selector in selectors.items():
            if not selector.items() <= spec.node_selector.items():
                reason = f"pod node label selector conflicts with its {scope} node label selector"
                return POD_NODE_SELECTOR, reason
        allowed = self.allowed_tolerations
        if allowed and not all(_is_within(each, allowed) for each in spec.tolerations):
            return TOLERATION_RESTRICTION, (
                "pod tolerations (possibly merged with namespace default tolerations)"
                " conflict with its namespace whitelist"
            )
        return None


def policy_of(namespace: Object | None, world: World) -> NamespacePolicy | None:
    """Return what a Namespace's annotations say, or None if it has no such annotation."""
    if namespace is None or POLICY_ANNOTATIONS.isdisjoint(namespace.metadata.annotations):
        return None
    selects, restricts = map(world.admits_by, (POD_NODE_SELECTOR, TOLERATION_RESTRICTION))
    return NamespacePolicy(
        _labels(namespace, NODE_SELECTOR) if selects else {},
        _labels(namespace, PROJECT_NODE_SELECTOR) if selects else {},
        _tolerations(namespace, DEFAULT_TOLERATIONS) if restricts else (),
        _tolerations(namespace, ALLOWED_TOLERATIONS) if restricts else (),
    )


def _labels(namespace: Object, annotation: str) -> Labels:
    text, labels = namespace.metadata.annotations.get(annotation, "").strip(), {}
    for pair in text.split(",") if text else ():
        key, sign, value = map(str.strip, pair.partition("="))
        if annotation == PROJECT_NODE_SELECTOR:
            value = value.removeprefix("=").strip()
        if not (key and sign) or "=" in value or "!" in key:
            problem = f"expected KEY=VALUE,..., got {text[:80]!r}"
            raise namespace.error(f"metadata.annotations[{annotation}]", problem)
        labels[key] = value
    return labels


def _tolerations(namespace: Object, annotation: str) -> tuple[Toleration, ...]:
    path = f"metadata.annotations[{annotation}]"
    try:
        data = msgspec.json.decode(namespace.metadata.annotations.get(annotation) or "[]")
    except (msgspec.MsgspecError, RecursionError):
        raise namespace.error(path, "expected a list of tolerations in JSON") from None
    return convert(data or [], tuple[Toleration, ...], f"{namespace.describe()}: {path}")


def _is_within(one: Toleration, others: tuple[Toleration, ...]) -> bool:
    """Return whether one of the others tolerates all that this one does, for at least as long."""

    def covers(other: Toleration) -> bool:
        seconds, most = one.toleration_seconds, other.toleration_seconds
        is_equal = one.operator in ("", "Equal") and other.operator in ("", "Equal")
        return one == other or (
            other.key in ("", one.key)
            and other.effect in ("", one.effect)
            and (other.operator == "Exists" or (is_equal and one.value == other.value))
            and (
                other.effect != "NoExecute"
                or most is None
                or (seconds is not None and seconds <= most)
            )
        )

    return any(map(covers, others))
