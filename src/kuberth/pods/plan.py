"""A profile's rules, prepared once for all the pods that share some traits."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from kuberth.framework.columns import Mask
from kuberth.pods.catalog import PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.profile import Profile
from kuberth.pods.rules import Check, FilterPlugin, Rating, Rejection, ScorePlugin, Scores
from kuberth.pods.view import Added, View


class Plan:
    def __init__(self, profile: Profile, pod: PodInfo, cluster: Cluster) -> None:
        self.profile = profile
        self._pod = pod
        self._cluster = cluster
        self._aimed = cluster.terms.aimed_at(pod.traits)
        self._devices = cluster.devices.shared
        self.filters: list[tuple[FilterPlugin, Sequence[Rejection] | Check]] = [
            (plugin, rule)
            for plugin in profile.filters
            if (rule := plugin.prepare_filter(pod, cluster))
        ]

    def is_current(self) -> bool:
        """It is outdated by a new affinity term aimed at these pods, or a newly shared device."""
        cluster = self._cluster
        return (
            cluster.devices.shared is self._devices
            and cluster.terms.aimed_at(self._pod.traits) == self._aimed
        )

    @cached_property
    def scorers(self) -> list[tuple[ScorePlugin, int, Scores | Rating]]:
        return [
            (plugin, weight, plugin.prepare_score(self._pod, self._cluster))
            for plugin, weight in self.profile.scorers
        ]

    @cached_property
    def allowed(self) -> Mask:
        """The nodes that pass the filters which no placement can change."""
        rejections = (r for _, rule in self.filters if not callable(rule) for r in rule)
        return without(self._cluster.nodes.all, rejections)

    def rejections(
        self, pod: PodInfo, view: View
    ) -> Iterator[tuple[FilterPlugin, list[Rejection]]]:
        """What every filter says of every node, in the profile's order."""
        for plugin, rule in self.filters:
            yield plugin, list(rule(pod, view) if callable(rule) else rule)

    def passing(self, pod: PodInfo, views: Iterable[View]) -> Mask:
        checks = [rule for _, rule in self.filters if callable(rule)]
        return without(self.allowed, (r for v in views for check in checks for r in check(pod, v)))


def without(mask: Mask, rejections: Iterable[Rejection]) -> Mask:
    for rejection in rejections:
        mask = mask > rejection.where  # "and not", in one step
    return mask


def views_for(pod: PodInfo, view: View) -> list[View]:
    """A node must take the pod both with and without the pods that are nominated to it.

    With them, so that their room is kept. Without, as the pod may not count on their coming.
    """
    cluster = view.cluster
    nominees = {
        other: row
        for other, row in cluster.nominated.items()
        if other is not pod and not cluster.pools.outranks(pod.traits, other.traits, row)
    }
    return [view.supposing(Added(nominees, len(cluster.nodes))), view] if nominees else [view]
