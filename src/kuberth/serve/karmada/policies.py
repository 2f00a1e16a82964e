"""Where older control planes keep a binding's placement: in the policy that its labels name."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from kuberth.framework.fleet.views import view_of
from kuberth.karmada.binding import Binding
from kuberth.karmada.matching import CLUSTER_POLICY_NAME, POLICY_NAME, POLICY_NAMESPACE
from kuberth.karmada.placement import Placement
from kuberth.karmada.policy import CLUSTER_POLICY, POLICY, PropagationPolicy
from kuberth.kube.api import Api
from kuberth.kube.watcher import Watcher
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object


class PolicyName(NamedTuple):
    kind: str
    namespace: str
    name: str


def policy_of(binding: Binding) -> PolicyName | None:
    """Return the policy that a binding's labels name, unless it has a placement of its own."""
    labels = binding.metadata.labels
    if binding.spec.placement is not None:
        return None
    if name := labels.get(POLICY_NAME):
        namespace = labels.get(POLICY_NAMESPACE) or binding.namespace
        return PolicyName(POLICY.kind, namespace, name)
    name = labels.get(CLUSTER_POLICY_NAME)
    return PolicyName(CLUSTER_POLICY.kind, "", name) if name else None


class PolicyInformer:
    """Watches the propagation policies, but only once some binding has needed one.

    `on_change` is called with None after the first list, and then with each policy that changes.
    """

    def __init__(self, api: Api, on_change: Callable[[PolicyName | None], None]) -> None:
        self._on_change = on_change
        self._wanted = asyncio.Event()
        self._is_synced = False
        self._watchers = {
            each.kind: Watcher(api, each, self._changed) for each in (POLICY, CLUSTER_POLICY)
        }

    async def run(self) -> None:
        """Wait until `placement` is first called, and then watch until cancelled."""
        await self._wanted.wait()
        async with asyncio.TaskGroup() as tasks:
            for watcher in self._watchers.values():
                tasks.create_task(watcher.run())
            while not all(watcher.is_synced for watcher in self._watchers.values()):
                await asyncio.sleep(0.02)
            self._is_synced = True
            self._on_change(None)

    def placement(self, policy: PolicyName) -> Placement | None:
        """Return a policy's placement, or None until the policies have been listed.

        Raises InputError if the policy is missing or invalid.
        """
        self._wanted.set()
        if not self._is_synced:
            return None
        if found := self._watchers[policy.kind].objects.get(policy[1:]):
            return view_of(found, PropagationPolicy).placement
        raise InputError(f"there is no {policy.kind} {'/'.join(filter(None, policy[1:]))}")

    def _changed(self, old: Object | None, new: Object | None) -> None:
        if self._is_synced and (obj := new or old):
            self._on_change(PolicyName(obj.kind, obj.namespace, obj.name))
