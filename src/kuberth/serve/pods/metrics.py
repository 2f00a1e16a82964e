"""kube-scheduler's metrics, under its names and with its buckets."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from kuberth.pods.catalog import PodInfo
from kuberth.pods.live.actions import Bind
from kuberth.pods.live.backlog import Stage
from kuberth.pods.live.dispatcher import Dispatcher
from kuberth.pods.outcome import Outcome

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

    def decided(self, pod: PodInfo, outcome: Outcome, seconds: float) -> None:
        if outcome.cause == "SchedulingGated" or outcome.awaits_lender:
            return
        self._algorithm_time.observe(seconds)
        if outcome.row is not None and not outcome.victims:
            return  # The attempt counts once its binding has ended.
        result = "error" if outcome.cause == "SchedulerError" else "unschedulable"
        self._attempted(pod, result, seconds)
        if outcome.victims or " preemption: " in outcome.message:
            self._preemptions.inc()
        if outcome.victims:
            self._victims.observe(len(outcome.victims))

    def bound(self, action: Bind, start: float, now: float) -> None:
        self._attempted(action.pod, "scheduled", now - action.last_tried)
        self._binding_time.observe(now - start)
        self._pod_attempts.observe(action.attempts)
        attempts = action.attempts if action.attempts < _MOST_ATTEMPTS else f"{_MOST_ATTEMPTS}+"
        self._pod_time.labels(attempts).observe(now - action.first_tried)

    def not_bound(self, action: Bind, now: float) -> None:
        self._attempted(action.pod, "error", now - action.last_tried)

    def take_stock(self, dispatcher: Dispatcher) -> None:
        """Called on the dispatcher's thread, as a scrape may not read its state."""
        backlog, mirror = dispatcher.backlog, dispatcher.mirror
        pending = GaugeMetricFamily("scheduler_pending_pods", "By queue.", labels=["queue"])
        for queue in _QUEUES:
            pending.add_metric([queue], backlog.sizes[queue])
        incoming = CounterMetricFamily(
            "scheduler_queue_incoming_pods", "Pods added to a queue.", labels=["queue", "event"]
        )
        for labels, pods in backlog.arrivals.items():
            incoming.add_metric(labels, pods)
        rejected = GaugeMetricFamily(
            "scheduler_unschedulable_pods",
            "Pods that a plugin rejects on some node.",
            labels=["profile", "plugin"],
        )
        for pair, pods in backlog.rejections.items():
            rejected.add_metric(pair, pods)
        sizes = GaugeMetricFamily("scheduler_cache_size", "Objects held.", labels=["type"])
        cluster = dispatcher.scheduler.cluster
        sizes.add_metric(["nodes"], len(cluster.nodes))
        sizes.add_metric(["pods"], len(cluster.row_of))
        sizes.add_metric(["assumed_pods"], len(mirror.assumed))
        self._stock = pending, incoming, rejected, sizes

    def collect(self) -> Iterator[Metric]:
        yield from self._stock

    def _attempted(self, pod: PodInfo, result: str, seconds: float) -> None:
        self._attempts.labels(pod.traits.scheduler_name, result).inc()
        self._attempt_time.labels(pod.traits.scheduler_name, result).observe(seconds)
