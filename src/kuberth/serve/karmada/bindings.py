"""The bindings as the watches show them, with our own newer writes laid on top."""

from collections.abc import Callable

import msgspec

from kuberth.framework.fleet.views import Patch
from kuberth.karmada.binding import CLUSTER_RESOURCE_BINDING, RESOURCE_BINDING
from kuberth.karmada.cache import KarmadaCache
from kuberth.kube.api import Api
from kuberth.kube.decoding import Item, ItemDecoder
from kuberth.kube.resources import Resource
from kuberth.kube.watcher import Watcher
from kuberth.objects.meta import Object
from kuberth.serve.karmada.cached_binding import CachedBinding, Key, entry_of
from kuberth.serve.karmada.index import BindingIndex
from kuberth.serve.karmada.policies import PolicyInformer, PolicyName

_VERSION = "work.karmada.io/v1alpha2"
_NAMESPACED = Resource(_VERSION, RESOURCE_BINDING.kind, "resourcebindings", True)
_CLUSTER_WIDE = Resource(_VERSION, CLUSTER_RESOURCE_BINDING.kind, "clusterresourcebindings", False)
_item = msgspec.json.Decoder(Item).decode


def resource_at(key: Key) -> Resource:
    """Return the resource of the binding with this key: namespaced or cluster-wide."""
    return _NAMESPACED if key[0] else _CLUSTER_WIDE


class BindingInformer:
    """Watches both kinds of binding, and keeps `entries`, `index` and the scheduler's cache.

    It calls `on_change(key, old, new)` when a watch shows a change to a binding or its policy. The
    caller runs `watchers` and `policies`.
    """

    def __init__(
        self,
        api: Api,
        cache: KarmadaCache,
        on_change: Callable[[Key, CachedBinding | None, CachedBinding | None], None],
    ) -> None:
        self.entries: dict[Key, CachedBinding] = {}
        self.index = BindingIndex()
        self.policies = PolicyInformer(api, self._policy_changed)
        self.watchers = [
            Watcher(api, RESOURCE_BINDING, self._changed, resource=_NAMESPACED),
            Watcher(api, CLUSTER_RESOURCE_BINDING, self._changed),
        ]
        self._api, self._cache, self._on_change = api, cache, on_change
        self._decoders = {each: ItemDecoder(each) for each in (_NAMESPACED, _CLUSTER_WIDE)}
        self._overwritten: dict[Key, set[str]] = {}
        """While a watch shows one of these versions, it is behind our own writes."""

    async def patch(
        self, entry: CachedBinding, patch: Patch, subresource: str = ""
    ) -> CachedBinding:
        """Patch a binding, and return the result, which is cached without waiting for the watch.

        The server refuses with 409 unless it still has just the version in `entry`.
        """
        key, resource = entry.key, resource_at(entry.key)
        metadata = patch.get("metadata", {}) | {"resourceVersion": entry.version}
        path = resource.path(*key, subresource)
        answer = await self._api.patch(path, patch | {"metadata": metadata})
        stored, known = self._decoders[resource](_item(answer)), self.entries.get(key)
        if known and known.version == stored.metadata.resource_version:
            return known
        written = entry_of(stored, self.policies)
        if known and known.version == entry.version:
            self._overwritten.setdefault(key, set()).add(entry.version)
            self._put(key, written)
        return written

    def _changed(self, old: Object | None, new: Object | None) -> None:
        obj = new or old
        assert obj is not None
        key, version = (obj.namespace, obj.name), obj.metadata.resource_version
        if new and version in self._overwritten.get(key, ()):
            return
        self._overwritten.pop(key, None)
        if not (new and (known := self.entries.get(key)) and known.version == version):
            self._take_in(key, new)

    def _policy_changed(self, policy: PolicyName | None) -> None:
        for binding in self.index.following(policy):
            self._take_in((binding.namespace, binding.name), binding)

    def _take_in(self, key: Key, obj: Object | None) -> None:
        old, new = self.entries.get(key), entry_of(obj, self.policies) if obj else None
        self._put(key, new)
        self._on_change(key, old, new)

    def _put(self, key: Key, new: CachedBinding | None) -> None:
        if old := self.entries.get(key):
            self.index.remove(old)
        if new:
            self.entries[key] = new
            self.index.add(new)
            self._cache.set_binding(new.binding)
        elif old:
            del self.entries[key]
            self._cache.remove_binding(old.binding)
