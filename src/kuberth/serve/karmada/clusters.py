"""Keeps the scheduler's clusters equal to the watches, and finds the bindings to look at again."""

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
    """Watches the Clusters, and the kinds that users' plugins read. The caller runs `watchers`.

    It puts each change into the scheduler's cache, and calls `wake` with the affected bindings.
    """

    def __init__(
        self,
        api: Api,
        scheduler: KarmadaScheduler,
        index: BindingIndex,
        in_flight: Collection[Key],
        estimator: AccurateEstimator | None,
        wake: Callable[[Iterable[Key]], None],
    ) -> None:
        """Bindings `in_flight` are woken too, as the index does not show their decisions yet."""
        self._in_flight = in_flight
        self.deleted: set[str] = set()
        """The clusters that we saw go, perhaps too quickly to be seen terminating."""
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
        """Return the parts of a cluster whose change has its bindings looked at again.

        That includes having reported its APIs, before which a new cluster can take nothing.
        """
        meta, has_joined = cluster.metadata, bool(cluster.status.api_enablements)
        is_down = self._settings.gates.failover and cluster.is_down
        return meta.labels, meta.generation, cluster.terminating, has_joined, is_down

    def _other_changed(self, old: Object | None, new: Object | None) -> None:
        if new and not isinstance(new, Undecodable):
            self._cache.set_object(new)
        elif old:
            self._cache.remove_object(old)
        self._wake((*self._in_flight, *self._index.refused()))
