"""The controllers that only keep a number of pods: those of Jobs and of bare ReplicaSets."""

from collections.abc import Sequence
from itertools import islice

from kuberth.admission.controllers.jobs import open_indexes, wanted_pods
from kuberth.admission.rollouts.rollout import NewPod, Replica, Rollout, Step, surplus
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Job, Workload


class CountRollout(Rollout):
    """Deletes the pods of another revision, waits until they have gone, and creates the rest."""

    def __init__(self, revision: Workload, replicas: Sequence[Replica], desired: int) -> None:
        super().__init__(revision, replicas)
        self.desired = desired

    def sync(self) -> Step:
        active = self.active()
        if any(each.revision is not self.revision for each in self.replicas):
            return Step(delete=[each for each in active if each.revision is not self.revision])
        missing = max(self.desired - len(active), 0)
        return Step(self._new_pods(active, missing), surplus(active, self.desired, active))

    def _new_pods(self, active: Sequence[Replica], count: int) -> list[NewPod]:
        return [NewPod(self.revision)] * count


class JobRollout(CountRollout):
    """Complete once as many pods run as the Job wants at one time. They are taken never to end."""

    def __init__(self, job: Job, replicas: Sequence[Replica], ended: Sequence[Pod]) -> None:
        """`ended` are the Job's pods that have succeeded or failed."""
        running = sum(each.revision is job and not each.terminating for each in replicas)
        is_idle = job.finished or bool(job.other_manager)
        super().__init__(job, replicas, running if is_idle else wanted_pods(job, [*ended], running))
        self._job = job
        self._succeeded = [pod for pod in ended if pod.status.phase == "Succeeded"]

    def _new_pods(self, active: Sequence[Replica], count: int) -> list[NewPod]:
        if self._job.spec.completion_mode == "NonIndexed":
            return super()._new_pods(active, count)
        indexes = open_indexes(self._job, [each.pod for each in active] + self._succeeded)
        return [NewPod(self._job, index) for index in islice(indexes, count)]
