"""Prepares a profile's plugins for a pod, and keeps the rules for the pods that can share them."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from kuberth.framework.columns import Mask
from kuberth.objects.meta import fingerprint
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import Amounts, PodRequests
from kuberth.pods.cache.view import Added, View
from kuberth.pods.framework.plugin import (
    AtMostOne,
    Check,
    FilterPlugin,
    FilterRule,
    MaxSkew,
    Plugin,
    ResourceFilter,
    ResourceScore,
    ScorePlugin,
    ScoreRule,
    Supply,
)
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.status import without
from kuberth.pods.pools.table import Pools


class Prepared:
    """One plugin's rules for all the pods of which it reads the same."""

    __slots__ = (
        "applies",
        "filter",
        "is_resource_rule",
        "lister",
        "plugin",
        "rejections",
        "score",
        "supply",
        "wanted",
        "weight",
    )

    def __init__(self, plugin: Plugin[Any], wanted: object, profile: Profile, cache: Cache) -> None:
        self.plugin: Any = plugin
        self.wanted = wanted
        self.lister = lister = cache.lister(plugin.KINDS)
        self.weight = profile.weights.get(plugin, 0)
        self.is_resource_rule = isinstance(plugin, ResourceFilter)
        self.filter: FilterRule = ()
        self.score: ScoreRule = 0
        self.supply: Supply | None = None
        self.applies = applies = plugin.applies(wanted, lister)
        if applies and isinstance(plugin, FilterPlugin) and plugin in profile.filters:
            self.filter = plugin.prepare_filter(wanted, lister)
            self.supply = plugin.supply(wanted, lister)
        self.rejections = () if callable(self.filter) else self.filter
        """The filter, if it is a plain value."""
        if applies and self.weight and isinstance(plugin, ScorePlugin):
            self.score = plugin.prepare_score(wanted, lister)
        lister.stop_recording()

    @property
    def couples_nodes(self) -> bool:
        """Whether a pod on one node can change what the filter says of another node."""
        return callable(self.filter) and bool(self.plugin.couples_nodes(self.wanted))

    def supplied(self, supply: Supply) -> "Prepared":
        """These rules, with any that read the nodes' resources seeing the supply as well."""
        twin, check, rating = copy(self), self.filter, self.score
        if self.is_resource_rule and callable(check):
            twin.filter = lambda requests, view: check(requests, supply.filtered(view))
        if isinstance(self.plugin, ResourceScore) and callable(rating):
            twin.score = lambda requests, view, nodes: rating(requests, supply.scored(view), nodes)
        return twin


class Rules:
    """A profile's rules for the pods of one signature."""

    __slots__ = (
        "_cache",
        "_version",
        "allowed",
        "checks",
        "filters",
        "is_for_one_pod",
        "prepared",
        "profile",
        "reservers",
        "supply",
    )

    def __init__(
        self, profile: Profile, prepared: list[Prepared], allowed: Mask, cache: Cache
    ) -> None:
        self._cache = cache
        self._version = cache.version
        self.profile = profile
        self.is_for_one_pod = profile.reads_whole_pod
        """Whether other pods of the signature need rules of their own."""
        self.supply: Supply | None = None
        """With one, only the plain pass is right, as the fast path reads the nodes' own amounts."""
        for each in prepared:
            if each.plugin.READS_SOME_PODS and each.applies:
                self.is_for_one_pod, self.supply = True, each.supply
        if self.supply:
            prepared = [each.supplied(self.supply) for each in prepared]
        self.prepared = prepared
        """For each plugin that does not skip these pods."""
        self.allowed = allowed
        """The nodes that pass the filters which no placement can change."""
        self.filters = tuple([each for each in prepared if each.filter])
        self.checks: list[Check] = [
            each.filter
            for each in self.filters
            if callable(each.filter) and not each.is_resource_rule
        ]
        """The filters that are asked in every decision, apart from the resource filters."""
        self.reservers = [
            each for each in prepared if each.plugin in profile.reservers and each.applies
        ]

    def is_current(self) -> bool:
        """Whether nothing has changed that any of the rules was prepared from."""
        if self._version != self._cache.version:
            for each in self.prepared:
                if not each.lister.is_current():
                    return False
            self._version = self._cache.version
        return True

    def passing(self, requests: PodRequests, views: Iterable[View]) -> Mask:
        """The nodes that pass every filter in all of the views."""
        nodes = self.allowed
        for view in views:
            for each in self.filters:
                if callable(each.filter):
                    nodes = without(nodes, each.filter(requests, view))
        return nodes

    def needs(self, requests: PodRequests) -> Amounts:
        """The amounts that the resource filters require to be free."""
        filters = (each.plugin for each in self.filters if each.is_resource_rule)
        needs = {name: n for plugin in filters for name, n in plugin.needs(requests).items()}
        for resource in self.supply.resources if self.supply else ():
            needs.pop(resource, None)
        return needs

    def limits(self) -> Iterator[AtMostOne | MaxSkew]:
        """How the filters keep these pods apart from one another."""
        for each in self.filters:
            yield from each.plugin.limits(each.wanted, each.lister)


class RuleCache:
    """The prepared rules of every plugin, by what it has read of a pod."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._prepared: dict[Profile, list[tuple[Plugin[Any], dict[object, Prepared]]]] = {}
        self._allowed: dict[tuple[Prepared, ...], Mask] = {}

    def rules(self, profile: Profile, pod: PodInfo) -> Rules:
        cache, signature, prepared = self._cache, pod.signature, []
        if profile not in self._prepared:
            self._prepared[profile] = [(plugin, {}) for plugin in profile.plugins]
        for plugin, known in self._prepared[profile]:
            wanted = pod if plugin.READS_WHOLE_POD else plugin.read(signature)
            if wanted is None:
                continue
            if plugin.READS_SOME_PODS:
                found = Prepared(plugin, pod, profile, cache)
            elif plugin.READS_WHOLE_POD or not plugin.SHARES_RULES:
                found = Prepared(plugin, wanted, profile, cache)
            else:
                key = wanted if type(wanted) is bool else fingerprint(wanted)
                if key not in known or not (found := known[key]).lister.is_current():
                    found = known[key] = Prepared(plugin, wanted, profile, cache)
            prepared.append(found)
        return Rules(profile, prepared, self._allowed_by(prepared), cache)

    def _allowed_by(self, prepared: list[Prepared]) -> Mask:
        nodes = self._cache.nodes.all
        static = tuple([each for each in prepared if each.rejections])
        if static and static not in self._allowed:
            self._allowed[static] = without(nodes, (r for each in static for r in each.rejections))
        return self._allowed.get(static, nodes)

    def clear(self) -> None:
        self._prepared.clear()
        self._allowed.clear()


def views_for(pod: PodInfo, cache: Cache, view: View) -> list[View]:
    """The views in which a node must take the pod: with the pods nominated to it, and without.

    With them, so that their room is kept. Without them, as the pod may not count on their coming.
    """
    if len(cache.nominated) <= (pod in cache.nominated):
        return [view]
    pools = cache.index(Pools)
    nominees = {
        other: row
        for other, row in cache.nominated.items()
        if other is not pod and not pools.outranks(pod.signature, other.signature, row)
    }
    return [view.overlaid(Added(nominees, len(cache.nodes))), view] if nominees else [view]
