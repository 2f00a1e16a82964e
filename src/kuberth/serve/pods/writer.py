"""Carries out the scheduling loop's actions, many at a time."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import NoReturn

from kuberth.kube.errors import KubeError
from kuberth.kube.watcher import Watcher
from kuberth.objects.errors import InputError
from kuberth.objects.meta import GroupKind
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.pods.framework.extenders import Extender
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.loop.actions import (
    Action,
    Bind,
    Caution,
    ClearNomination,
    Deallocate,
    Evict,
    PreBind,
    Refuse,
    Unreserve,
)
from kuberth.serve.pods.binder import Binder
from kuberth.serve.pods.devices import ClaimWriter
from kuberth.serve.pods.eviction import evict
from kuberth.serve.pods.metrics import Metrics
from kuberth.serve.pods.statuses import Statuses
from kuberth.serve.pods.volumes import claim_volumes
from kuberth.serve.runtime import Runtime

log = logging.getLogger(__name__)

# Deciding waits for writing. Far ahead of it, a new urgent pod would queue behind old decisions.
_WINDOW = 64
# Writes that hang, as behind one namespace's webhook, must not hold up all other pods.
_OVERDUE_SECONDS = 5
_FINISH_SECONDS = 5


class Writer:
    """Starts a task for each action. It calls `failed` if one fails, and `has_room` for more.

    It calls `written` for each PreBind, once the watch shows what became of its claims.
    """

    def __init__(
        self,
        runtime: Runtime,
        watchers: Mapping[GroupKind, Watcher],
        extenders: Sequence[Extender],
        metrics: Metrics,
        failed: Callable[[Action, str], None],
        written: Callable[[PreBind], None],
        has_room: Callable[[], None],
    ) -> None:
        self._runtime = runtime
        self._binder = Binder(runtime, watchers[Node.GROUP_KIND], extenders, metrics)
        self._statuses = Statuses(runtime, watchers[Pod.GROUP_KIND])
        self._claims = ClaimWriter(runtime.api, watchers)
        self._metrics = metrics
        self._failed = failed
        self._written = written
        self._has_room = has_room
        self._tasks: set[asyncio.Task[None]] = set()
        self._last: dict[str, asyncio.Task[None]] = {}
        """By uid, each pod's latest task that writes claims. Its next task waits for that."""
        self._in_window = 0
        self.nominates_before_binding = False
        """Whether a pod whose binding has to wait says so, lest an autoscaler take its node."""

    @property
    def room(self) -> int:
        """How many more decisions it can take: many or none, as they are cheaper in batches."""
        return _WINDOW - self._in_window if self._in_window <= _WINDOW // 2 else 0

    async def run(self) -> NoReturn:
        await self._statuses.run()

    async def finish(self) -> None:
        """Wait a while for the writes in flight, so that the next leader misses no binding."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_FINISH_SECONDS)
        for task in self._tasks:
            task.cancel()

    def start(self, action: Action) -> None:
        runtime, pod = self._runtime, action.pod.pod
        _log(action, runtime.dry_run)
        if runtime.dry_run:
            if isinstance(action, Bind):
                self._metrics.bound(action, now := time.monotonic(), now)
            return
        match action:
            case Bind():
                self._statuses.cancel(pod)
                if self.nominates_before_binding and action.profile.pre_binders:
                    self._statuses.nominate(pod, action.node)
                # A slow hook takes none of the API server's time, and must stop no other pod.
                self._spawn(action, self._bind(action), not action.profile.pre_binders)
            case PreBind():
                if self.nominates_before_binding:
                    self._statuses.nominate(pod, action.node)
                self._spawn(action, self._pre_bind(action))
            case Unreserve():
                self._spawn(action, self._claims.unreserve(action))
            case Deallocate():
                self._spawn(action, self._claims.deallocate(action))
            case Evict():
                self._spawn(action, evict(runtime, action))
            # The API server has said already that a pod is gated.
            case Refuse() if action.result.cause != "SchedulingGated":
                self._statuses.refuse(pod, action.result.cause, action.result.message)
                self._statuses.nominate(pod, action.nominated)
                runtime.recorder.record(
                    pod,
                    "Warning",
                    "FailedScheduling",
                    "Scheduling",
                    action.result.message,
                    controller=action.pod.signature.scheduler_name,
                )
            case Caution():
                runtime.recorder.record(pod, "Warning", action.reason, "Scheduling", action.message)
            case ClearNomination():
                self._statuses.nominate(pod, "")

    async def _pre_bind(self, action: PreBind) -> None:
        await claim_volumes(self._runtime.api, action)
        await self._claims.reserve(action)

    async def _bind(self, action: Bind) -> None:
        # The decision may have seen a reservation that an earlier attempt was still giving back.
        self._claims.confirm(action.pod.pod, action.claims)
        await self._binder.bind(action)

    def _spawn(
        self, action: Action, writing: Coroutine[None, None, None], in_window: bool = True
    ) -> None:
        def leave_window() -> None:
            nonlocal in_window
            if in_window:
                in_window, self._in_window = False, self._in_window - 1
                if self._in_window == _WINDOW // 2:
                    self._has_room()

        async def attempt() -> None:
            overdue = asyncio.get_running_loop().call_later(_OVERDUE_SECONDS, leave_window)
            try:
                if earlier:
                    await asyncio.wait([earlier])
                await writing
            except (DecisionError, InputError, KubeError) as error:
                self._failed(action, str(error))
            finally:
                overdue.cancel()
                leave_window()
                if self._last.get(uid) is task:
                    del self._last[uid]
            if isinstance(action, PreBind):
                self._written(action)

        self._in_window += in_window
        earlier = self._last.get(uid := action.pod.pod.metadata.uid)
        task = asyncio.create_task(attempt())
        if isinstance(action, Unreserve | Deallocate) or _has_claims(action):
            self._last[uid] = task
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _has_claims(action: Action) -> bool:
    return isinstance(action, PreBind) and any(type(c.new) is ResourceClaim for c in action.changes)


def _log(action: Action, dry_run: bool) -> None:
    """Log an action. A dry run logs at a higher level, as that is all that it has to show."""
    level, pod = logging.INFO if dry_run else logging.DEBUG, {"pod": action.pod.pod.key}
    would = "would " if dry_run else ""
    match action:
        case Bind():
            log.log(level, f"{would}bind", extra=pod | {"node": action.node})
        case PreBind():
            what = "devices" if _has_claims(action) else "volumes"
            log.log(level, f"{would}claim {what}", extra=pod | {"node": action.node})
        case Deallocate():
            log.info(f"{would}deallocate", extra=pod | {"claim": action.change.either.key})
        case Evict() if action.victims:
            victims = ",".join(victim.pod.key for victim in action.victims)
            log.info(f"{would}preempt", extra=pod | {"node": action.node, "victims": victims})
        case Refuse() if action.result.cause != "SchedulingGated":
            level = logging.WARNING if action.result.cause == "SchedulerError" else level
            log.log(level, "cannot place", extra=pod | {"reason": action.result.message})
