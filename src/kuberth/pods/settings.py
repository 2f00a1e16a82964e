"""All that a scheduler is told beside the cluster's objects."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from kuberth.objects.meta import GroupKind
from kuberth.objects.node import Node
from kuberth.pods.features import Features

if TYPE_CHECKING:
    from kuberth.pods.framework.extenders import Extender
    from kuberth.pods.framework.profile import Profile


@dataclass(frozen=True)
class Settings:
    profiles: Sequence["Profile"]
    now: datetime
    """Stands in for the creation or start time of a pod that has none."""
    features: Features = field(default_factory=Features)
    extenders: Sequence["Extender"] = ()
    seed: int | None = None
    """Ties go to the first node by name, or in the order that a seed shuffles the nodes into."""
    backoff: tuple[float, float] = (1, 10)
    """The seconds that a pod waits after its first failed attempt, and at most after any."""
    fast_path: bool = True
    """Without it every pod takes the plain pass, and must land on the same node."""
    live: bool = False
    """A live scheduler shares no GPU, and its pools govern only the pods of its own profiles."""
    adds_nodes: bool = False
    """Whether a plan will add nodes, which may have a topology key that none has yet."""
    rule_bytes: int = 200_000_000
    """Bounds the memory of prepared rules, of which the largest have a few masks each."""

    @cached_property
    def schedulers(self) -> list[str]:
        return [profile.name for profile in self.profiles]

    @cached_property
    def kinds(self) -> frozenset[GroupKind]:
        """The kinds that the profiles' plugins declare."""
        return frozenset(k for each in self.profiles for p in each.plugins for k in p.KINDS)

    @cached_property
    def annotations(self) -> frozenset[str]:
        """The keys of the pod annotations that the profiles' plugins declare."""
        return frozenset(k for each in self.profiles for p in each.plugins for k in p.ANNOTATIONS)

    def signatures_kept(self, nodes: int) -> int:
        """For how many signatures the prepared rules are kept."""
        return max(1, self.rule_bytes // (2 * nodes + 4000))

    def in_tie_order(self, nodes: Iterable[Node]) -> list[Node]:
        ordered = sorted(nodes, key=lambda node: node.metadata.name)
        if self.seed is not None:
            random.Random(self.seed).shuffle(ordered)
        return ordered
