"""Keeps the fleet equal to the watches, and says which bindings each change bears on."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator

from kuberth.framework.fleet.views import view_of
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.triggers import may_take_more
from kuberth.kube.api import Api
from kuberth.kube.resources import Resource
from kuberth.kube.watcher import Undecodable, Watcher
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.serve.karmada.cached_binding import Key
from kuberth.serve.karmada.estimator import AccurateEstimator
from kuberth.serve.karmada.index import BindingIndex

log = logging.getLogger(__name__)

# Not found by discovery: were their server to go missing, we would take them all for deleted.
_CLUSTERS = Resource("cluster.karmada.io/v1alpha1", "Cluster", "clusters", False)


class ClusterInformer:
    def __init__(
        self,
        api: Api,
        scheduler: KarmadaScheduler,
        index: BindingIndex,
        in_flight: Collection[Key],
        estimator: AccurateEstimator | None,
        wake: Callable[[Iterable[Key]], None],
    ) -> None:
        """The index does not yet show what was decided for the bindings `in_flight`."""
        self._in_flight = in_flight
        self.deleted: set[str] = set()
        """Those that we saw go, perhaps too quickly to be seen terminating."""
        self._settings, self._cache = scheduler.settings, scheduler.cache
        self._index, self._estimator, self._wake = index, estimator, wake
        read = {kind for rule in self._settings.custom for kind in rule.kinds}
        self.watchers = [
            Watcher(api, Cluster.GROUP_KIND, self._changed, resource=_CLUSTERS),
            *(Watcher(api, kind, self._other_changed) for kind in read - {Cluster.GROUP_KIND}),
        ]

    def _changed(self, old: Object | None, new: Object | None) -> None:
        obj = new or old
        assert obj is not None
        name, before = obj.name, self._cache.clusters.get(obj.name)
        try:
            after = view_of(new, Cluster) if new else None
        except InputError as error:
            log.warning("Cannot read a cluster, and keep what was known", extra={"error": error})
            return
        if after:
            self._cache.set_cluster(after)
            self.deleted.discard(name)
        else:
            self._cache.remove_cluster(name)
            self.deleted.add(name)
        if self._estimator:
            self._estimator.follow(name, after)
        self._wake(self._affected(name, before, after))

    def _affected(self, name: str, before: Cluster | None, after: Cluster | None) -> Iterator[Key]:
        index, settings = self._index, self._settings
        if not (before and after) or self._standing(before) != self._standing(after):
            yield from (*self._in_flight, *index.on(name))
            for cluster in filter(None, (before, after)):
                yield from index.concerned_by(cluster)
        elif (settings.gates.retry_on_room and may_take_more(before, after)) or (
            settings.custom and before.metadata.annotations != after.metadata.annotations
        ):
            yield from (*self._in_flight, *index.refused())

    def _standing(self, cluster: Cluster) -> tuple[object, ...]:
        """A cluster that has just joined can take nothing until it reports its APIs."""
        meta, has_joined = cluster.metadata, bool(cluster.status.api_enablements)
        is_down = self._settings.gates.failover and cluster.is_down
        return meta.labels, meta.generation, cluster.terminating, has_joined, is_down

    def _other_changed(self, old: Object | None, new: Object | None) -> None:
        if new and not isinstance(new, Undecodable):
            self._cache.set_object(new)
        elif old:
            self._cache.remove_object(old)
        self._wake((*self._in_flight, *self._index.refused()))
