"""Views of a pod's node affinity, pod affinity and topology spread constraints."""

from typing import Annotated, Literal

from msgspec import Meta, field

from kuberth.objects.meta import Fields, Name, Positive
from kuberth.objects.selectors import LabelSelector, NodeSelector, NodeSelectorTerm

Weight = Annotated[int, Meta(ge=1, le=100)]

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodePreference(Fields, frozen=True):
    """A PreferredSchedulingTerm: nodes that match `preference` gain `weight`."""

    weight: Weight
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Fields, frozen=True):
    """The nodes that a pod requires, and those that it prefers."""

    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: tuple[NodePreference, ...] = field(default=(), name=_PREFERRED)


class PodAffinityTerm(Fields, frozen=True):
    """A set of pods, and the node label whose value defines being near them."""

    topology_key: Name
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PodPreference(Fields, frozen=True):
    """A WeightedPodAffinityTerm."""

    weight: Weight
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Fields, frozen=True):
    """The required and preferred terms of either pod affinity or pod anti-affinity."""

    required: tuple[PodAffinityTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[PodPreference, ...] = field(default=(), name=_PREFERRED)


class Affinity(Fields, frozen=True):
    """A pod's `spec.affinity`. An absent part is an empty one, never None."""

    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class SpreadConstraint(Fields, frozen=True):
    """A TopologySpreadConstraint, with the API's defaults filled in."""

    max_skew: Positive
    topology_key: Name
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Positive = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    match_label_keys: tuple[str, ...] = ()
