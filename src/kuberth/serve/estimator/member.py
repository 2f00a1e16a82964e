"""The member cluster as its watches show it, and the answers that follow from that."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from typing import NoReturn

import msgspec

from kuberth.admission.plain import Plain, items, part
from kuberth.kube.api import Api
from kuberth.kube.watcher import Undecodable, Watcher
from kuberth.objects.decode import Decoder
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.policy import ResourceQuota
from kuberth.objects.workloads import Deployment, ReplicaSet
from kuberth.planning.estimates import estimate, estimating_settings
from kuberth.planning.members import Member
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.loop.live import LiveScheduler
from kuberth.pods.loop.undecodable import decode_partial
from kuberth.serve.estimator.options import ServerOptions
from kuberth.serve.estimator.stuck import StuckPods

log = logging.getLogger(__name__)

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_CATCH_UP_SECONDS = 1


class WatchedMember:
    """Changes are gathered, and reach the engine before each answer and once a second."""

    def __init__(self, api: Api, options: ServerOptions) -> None:
        self.synced = asyncio.Event()
        self._heeds_assumptions = options.heeds_assumptions
        self._live = LiveScheduler(estimating_settings(), log.warning)
        self._decode = Decoder()
        self._changes: dict[tuple[str, str], ObjectChange] = {}
        owners = [Watcher(api, v.GROUP_KIND, lambda *_: None) for v in (Deployment, ReplicaSet)]
        self._stuck = StuckPods(*owners)
        self._watchers = [
            Watcher(api, Node.GROUP_KIND, self._changed),
            Watcher(api, Pod.GROUP_KIND, self._pod_changed, field_selector=_UNFINISHED),
            *owners,
        ]
        if options.heeds_quotas:
            self._watchers.append(Watcher(api, ResourceQuota.GROUP_KIND, self._changed))

    async def follow(self) -> NoReturn:
        async with asyncio.TaskGroup() as tasks:
            for watcher in self._watchers:
                tasks.create_task(watcher.run())
            while not all(watcher.is_synced for watcher in self._watchers):
                await asyncio.sleep(0.02)
            while True:
                self._catch_up()
                self.synced.set()
                await asyncio.sleep(_CATCH_UP_SECONDS)

    def replicas(self, request: Plain) -> int:
        needs = part(request, "replicaRequirements")
        pod = self._pod(needs, needs.get("namespace", ""), "replicaRequirements")
        return self._estimate([Member(pod)], request)

    def sets(self, request: Plain) -> int:
        return self._estimate(self._members(request), request)

    def unschedulable(self, request: Plain) -> int:
        seconds = max(request.get("unschedulableThreshold", 0), 0) / 1e9
        return self._stuck.count(part(request, "resource"), time.time() - seconds)

    def _estimate(self, members: Iterable[Member], request: Plain) -> int:
        workloads = items(request, "assumedWorkloads") if self._heeds_assumptions else []
        assumed = [member for each in workloads for member in self._members(each)]
        self._catch_up()
        return estimate(self._live.scheduler, list(members), assumed)

    def _members(self, workload: Plain) -> Iterator[Member]:
        for each in items(workload, "components"):
            where, replicas = f"component {each.get('name', '')!r}", each.get("replicas", 0)
            if replicas < 0:
                raise InputError(f"{where}: replicas: must be at least 0")
            if replicas:
                needs = part(each, "replicaRequirements")
                yield Member(self._pod(needs, workload.get("namespace", ""), where), replicas)

    def _pod(self, needs: Plain, namespace: str, where: str) -> Pod:
        claim = part(needs, "nodeClaim")
        spec = {
            "containers": [{"resources": {"requests": part(needs, "resourceRequest")}}],
            "priorityClassName": needs.get("priorityClassName", ""),
            "nodeSelector": part(claim, "nodeSelector"),
            "tolerations": items(claim, "tolerations"),
            "affinity": {"nodeAffinity": {_REQUIRED: claim.get("hardNodeAffinity")}},
        }
        metadata = {"namespace": namespace, "name": "replica"}
        manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        pod = self._decode(msgspec.Raw(msgspec.json.encode(manifest)), where)
        assert isinstance(pod, Pod)
        return pod

    def _changed(self, old: Object | None, new: Object | None) -> None:
        """An object that cannot be read counts as gone."""
        obj = ObjectChange(old, new).either
        kept = None if isinstance(new, Undecodable) else new
        self._changes[obj.kind, obj.key] = ObjectChange(obj, kept)

    def _pod_changed(self, old: Object | None, new: Object | None) -> None:
        before, after = _as_pod(old), _as_pod(new)
        self._stuck.changed(before, after)
        bound = after if after and after.spec.node_name else None
        self._changed(after or before, bound)

    def _catch_up(self) -> None:
        changes, self._changes = self._changes, {}
        self._live.observe(changes.values(), time.monotonic())


def _as_pod(obj: Object | None) -> Pod | None:
    if isinstance(obj, Undecodable):
        return decode_partial(obj, obj.problem)
    return obj if isinstance(obj, Pod) else None
