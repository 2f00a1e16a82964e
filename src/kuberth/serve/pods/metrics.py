"""kube-scheduler's metrics, under its names and with its buckets."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.loop.actions import Bind
from kuberth.pods.loop.lines import Stage
from kuberth.pods.loop.loop import Attempt, SchedulingLoop

_QUEUES: tuple[Stage, ...] = ("active", "backoff", "unschedulable", "gated")
_MOST_ATTEMPTS = 15


class Metrics(Collector):
    def __init__(self, registry: CollectorRegistry) -> None:
        def histogram(
            name: str, text: str, first: float, steps: int, labels: Sequence[str] = ()
        ) -> Histogram:
            buckets = [first * 2**step for step in range(steps)]
            return Histogram(f"scheduler_{name}", text, labels, registry=registry, buckets=buckets)

        def counter(name: str, text: str, labels: Sequence[str] = ()) -> Counter:
            return Counter(f"scheduler_{name}", text, labels, registry=registry)

        by_result = "profile", "result"
        self._attempts = counter("schedule_attempts", "Attempts to place a pod.", by_result)
        self._attempt_time = histogram(
            "scheduling_attempt_duration_seconds", "Deciding and binding.", 0.001, 15, by_result
        )
        self._algorithm_time = histogram(
            "scheduling_algorithm_duration_seconds", "Deciding.", 0.001, 15
        )
        self._binding_time = histogram("binding_duration_seconds", "Binding.", 0.001, 15)
        self._pod_time = histogram(
            "pod_scheduling_sli_duration_seconds",
            "From a pod's first attempt until it is bound.",
            0.01,
            20,
            ["attempts"],
        )
        self._pod_attempts = histogram("pod_scheduling_attempts", "Until a pod is bound.", 1, 5)
        self._preemptions = counter("preemption_attempts", "Searches for victims.")
        self._victims = histogram("preemption_victims", "Victims of one preemption.", 1, 7)
        self._stock: Sequence[Metric] = ()
        registry.register(self)

    def decided(self, attempt: Attempt, seconds: float) -> None:
        pod, result, pods = attempt
        if result.cause == "SchedulingGated" or result.awaits_lenders:
            return
        for _ in range(pods):
            self._algorithm_time.observe(seconds / pods)
        if result.row is not None and not result.victims:
            return  # The attempt counts once its binding has ended.
        label = "error" if result.cause == "SchedulerError" else "unschedulable"
        self._attempted(pod, label, seconds)
        if result.victims or " preemption: " in result.message:
            self._preemptions.inc()
        if result.victims:
            self._victims.observe(len(result.victims))

    def bound(self, action: Bind, start: float, now: float) -> None:
        self._attempted(action.pod, "scheduled", now - action.last_tried)
        self._binding_time.observe(now - start)
        self._pod_attempts.observe(action.attempts)
        attempts = action.attempts if action.attempts < _MOST_ATTEMPTS else f"{_MOST_ATTEMPTS}+"
        self._pod_time.labels(attempts).observe(now - action.first_tried)

    def not_bound(self, action: Bind, now: float) -> None:
        self._attempted(action.pod, "error", now - action.last_tried)

    def take_stock(self, loop: SchedulingLoop) -> None:
        """Copy the queue's counts for scrapes, which may not read them. Call it on its thread."""
        pending = GaugeMetricFamily("scheduler_pending_pods", "By queue.", labels=["queue"])
        for queue in _QUEUES:
            pending.add_metric([queue], loop.queue.size(queue))
        incoming = CounterMetricFamily(
            "scheduler_queue_incoming_pods", "Pods added to a queue.", labels=["queue", "event"]
        )
        for labels, pods in loop.queue.arrivals.items():
            incoming.add_metric(labels, pods)
        rejected = GaugeMetricFamily(
            "scheduler_unschedulable_pods",
            "Pods that a plugin rejects on some node.",
            labels=["profile", "plugin"],
        )
        for pair, pods in loop.queue.rejections.items():
            rejected.add_metric(pair, pods)
        sizes = GaugeMetricFamily("scheduler_cache_size", "Objects held.", labels=["type"])
        cache = loop.scheduler.cache
        sizes.add_metric(["nodes"], len(cache.nodes))
        sizes.add_metric(["pods"], len(cache.row_of))
        sizes.add_metric(
            ["assumed_pods"], len(loop.queue.pods) - sum(map(loop.queue.size, _QUEUES))
        )
        self._stock = pending, incoming, rejected, sizes

    def collect(self) -> Iterator[Metric]:
        yield from self._stock

    def _attempted(self, pod: PodInfo, result: str, seconds: float) -> None:
        self._attempts.labels(pod.signature.scheduler_name, result).inc()
        self._attempt_time.labels(pod.signature.scheduler_name, result).observe(seconds)
