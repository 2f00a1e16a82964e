"""Cordons, evicts wave by wave, and undoes its cordons if it has to stop.

All that a later run needs is in the plan and in the cluster, so a run may be killed at any point.
"""

import time
from collections.abc import Callable, Sequence

from kuberth.api.question import Question
from kuberth.execution.checks import BudgetError, StopError, check_rest, due_to_reopen, mark_of
from kuberth.execution.cluster import CORDONED_BY, Cluster, is_transient
from kuberth.kube.errors import KubeError
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.planning.replacements import Owner, has_failed, owners_of, unrecovered
from kuberth.planning.stored_plan import Eviction, RoomPlan, StoredPlan, bound_pods
from kuberth.reports.text import counted, some

_BUDGET_LAG_SECONDS = 150
"""A budget counts a pod as disrupted for two minutes if the controller does not see it go: when a
kill cuts an eviction short, or when a StatefulSet is quick to make a pod of the same name."""
_LONGEST_PAUSE = 5


def gone_from(plan: StoredPlan, world: World) -> list[Eviction]:
    """Return the plan's pods that have left or are leaving, as after a run that was killed."""
    running = {pod.metadata.uid for pod in world.all(Pod) if not (pod.terminating or pod.finished)}
    return [each for each in plan.evictions if each.uid not in running]


class Execution:
    """One run of a plan. `read` reads the whole cluster afresh, and `tell` is given the progress.

    `timeout` is the seconds for which one wave's evictions, or its replacements, are waited for.
    """

    def __init__(
        self,
        plan: StoredPlan,
        cluster: Cluster,
        read: Callable[[], Question],
        tell: Callable[[str], None],
        timeout: float,
    ) -> None:
        self._plan, self._cluster, self._read = plan, cluster, read
        self._tell, self._timeout = tell, timeout

    def run(self, gone: Sequence[Eviction]) -> None:
        """Evict the plan's pods, or else uncordon its nodes and raise StopError.

        It first waits for the replacements of the pods that are already `gone`.
        """
        try:
            self._move_pods(gone)
        except (StopError, KubeError, InputError) as error:
            raise StopError(f"{error}{self._uncordon()}") from None
        except Exception:
            self._uncordon()
            raise
        if isinstance(self._plan, RoomPlan):
            self._release(self._plan)
        else:
            self._hand_over()

    def _release(self, plan: RoomPlan) -> None:
        """Uncordon the nodes, and wait until the pods that the room is for have taken it."""
        if failure := self._uncordon():
            raise StopError(f"the pods have moved{failure}")
        if waiting := [each for each in plan.waiting if each.uid]:
            uids = {each.uid for each in waiting}

            def lacks(world: World) -> list[str]:
                pods = (pod for pod in world.all(Pod) if pod.metadata.uid in uids)
                return [f"{pod.key} has no node yet" for pod in pods if not pod.is_bound]

            self._wait_for(lacks, [each.pod for each in waiting], ())

    def _hand_over(self) -> None:
        for node in self._plan.nodes:
            try:
                self._cluster.hand_over(node)
            except KubeError as error:
                self._tell(f"{node.name} keeps the annotation of this plan: {error}")

    def _move_pods(self, gone: Sequence[Eviction]) -> None:
        plan = self._plan
        if gone:
            self._tell(f"{counted(len(gone), 'pod')} left already; waiting for the replacements")
            uids = {each.owner for each in gone}
            self._wait(gone, [owner for owner in plan.owners if owner.uid in uids])
        world, left = self._check(cordoned=False)
        if isinstance(plan, RoomPlan) and not left:
            return
        reopened = due_to_reopen(plan, world)
        for node in plan.nodes:
            if node.name not in reopened and self._cluster.cordon(node):
                self._tell(f"cordoned {node.name}")
        world, left = self._check(cordoned=True)
        for number, wave in enumerate(plan.waves, 1):
            label, deadline = f"wave {number} of {len(plan.waves)}", self._deadline()
            if isinstance(plan, RoomPlan) and number == plan.reopened_after + 1:
                for node in (each for each in plan.nodes if each.name in plan.reopened):
                    if self._cluster.uncordon(node):
                        self._tell(f"uncordoned {node.name}, which now has room for the rest")
            while due := [each for each in wave if each.uid in left]:
                pods = bound_pods(world, (each.pod for each in due))
                evicted, refusal = self._evict(due, label)
                if evicted:
                    uids = {each.owner for each in evicted}
                    self._wait(evicted, [o for o in owners_of(pods, world) if o.uid in uids])
                    self._tell(f"{label}: the replacements are ready")
                if evicted and refusal:
                    deadline = self._deadline()
                elif refusal:
                    if time.monotonic() >= deadline:
                        raise StopError(refusal)
                    time.sleep(min(_LONGEST_PAUSE, self._timeout))
                world, left = self._check(cordoned=True)
                if stuck := [each.pod for each in evicted if each.uid in left]:
                    raise StopError(f"{stuck[0]} still runs after its eviction")
        if left:
            raise StopError(f"{counted(len(left), 'pod')} of an earlier wave did not leave")

    def _check(self, cordoned: bool) -> tuple[World, set[str]]:
        """Check the rest of the plan. Once it has begun, budgets get time to count replacements."""
        deadline, told = time.monotonic() + min(_BUDGET_LAG_SECONDS, self._timeout), False
        while True:
            question = self._read()
            try:
                return question.world, check_rest(self._plan, question, cordoned)
            except BudgetError:
                if (
                    not (cordoned or self._has_begun(question.world))
                    or time.monotonic() >= deadline
                ):
                    raise
            if not told:
                self._tell("waiting: a disruption budget allows no eviction yet")
                told = True
            time.sleep(1)

    def _has_begun(self, world: World) -> bool:
        """Whether this plan may have asked for an eviction, in this run or an earlier one."""
        marks = {node.metadata.annotations.get(CORDONED_BY) for node in world.all(Node)}
        return mark_of(self._plan) in marks or bool(gone_from(self._plan, world))

    def _evict(self, due: Sequence[Eviction], label: str) -> tuple[list[Eviction], str]:
        """Return the pods that were evicted, and why any other was not."""
        evicted = list[Eviction]()
        for each in due:
            try:
                self._cluster.evict(each)
            except KubeError as error:
                refusal = f"{each.pod} was not evicted: {error}"
                if not is_transient(error):
                    raise StopError(refusal) from None
                # The cluster is not as it was checked, so the rest waits for another check.
                self._tell(f"{label}: {refusal}")
                return evicted, refusal
            evicted.append(each)
            self._tell(f"{label}: evicted {each.pod} from {each.source}")
        return evicted, ""

    def _wait(self, evicted: Sequence[Eviction], owners: Sequence[Owner]) -> None:
        """Wait until the pods have ended and their controllers have recovered."""

        def lacks(world: World) -> list[str]:
            for owner in owners:
                if has_failed(owner, world):
                    raise StopError(f"{owner} has failed")
            present = {pod.metadata.uid for pod in world.all(Pod) if not pod.finished}
            ending = [f"{each.pod} has not ended" for each in evicted if each.uid in present]
            return unrecovered(owners, world) + ending

        self._wait_for(lacks, [each.pod for each in evicted], owners)

    def _wait_for(
        self, lacks: Callable[[World], list[str]], pods: Sequence[str], owners: Sequence[Owner]
    ) -> None:
        """Read these pods and controllers again and again, until nothing is lacking."""
        deadline, pause, told = self._deadline(), 0.25, ""
        while True:
            try:
                text = some(lacks(self._cluster.progress_of(pods, owners)), False)
            except KubeError as error:
                if not is_transient(error):
                    raise StopError(str(error)) from None
                text = f"the cluster cannot be read: {error}"
            if not text:
                return
            if time.monotonic() >= deadline:
                raise StopError(f"after {self._timeout:g}s, {text}")
            if text != told:
                self._tell(f"waiting: {(told := text)}")
            time.sleep(pause := min(pause * 1.2, _LONGEST_PAUSE))

    def _uncordon(self) -> str:
        """Undo this plan's cordons, and return what to add to the error if some remain."""
        failed = []
        for node in self._plan.nodes:
            try:
                if self._cluster.uncordon(node):
                    self._tell(f"uncordoned {node.name}")
            except KubeError as error:
                self._tell(f"cannot uncordon {node.name}: {error}")
                failed.append(node.name)
        return f"; these may still be cordoned: {', '.join(failed)}" if failed else ""

    def _deadline(self) -> float:
        return time.monotonic() + self._timeout
