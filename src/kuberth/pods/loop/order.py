"""The order in which pending pods are tried."""

from collections.abc import Callable
from datetime import datetime

from kuberth.pods.cache.pod_info import PodInfo

QueueSort = Callable[[PodInfo, int], tuple[float, ...]]
"""Gives a pod's sort key, the least going first, from the pod and the cycle in which it queues.

The cycle counts the attempts so far. Unlike the time, it is the same offline and live. Pods with
equal keys go in the order in which they came.
"""


def priority_sort(now: datetime) -> QueueSort:
    """kube-scheduler's order: by priority, then by the wait in the queue, then by age.

    `now` stands in for the creation time of a pod that has none.
    """
    default = now.timestamp()

    def key(pod: PodInfo, cycle: int) -> tuple[float, ...]:
        created = pod.pod.metadata.creation_timestamp
        return -pod.signature.priority, cycle, created.timestamp() if created else default

    return key


def arrival_order(pod: PodInfo, cycle: int) -> tuple[float, ...]:
    """The order in which the pods are given, for a plan that has sorted them itself."""
    return ()
