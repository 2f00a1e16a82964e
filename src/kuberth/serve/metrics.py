"""The metrics that all controllers share, under the names that Kubernetes' own use."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    GCCollector,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from kuberth.kube.workqueue import WorkQueue

_REQUEST_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)


class ProcessMetrics(Collector):
    """One process's registry, with the metrics of its requests, work queues and election.

    A controller adds its own metrics to `registry`. Those named in `disabled` are not exported.
    """

    def __init__(self, disabled: Collection[str]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self.queues: list[WorkQueue[Any]] = []
        self._disabled = disabled
        ProcessCollector(registry=self.registry)
        GCCollector(self.registry)
        self._requests = Counter(
            "rest_client_requests_total",
            "Requests to the API server.",
            ("code", "host", "method"),
            registry=self.registry,
        )
        self._durations = Histogram(
            "rest_client_request_duration_seconds",
            "How long the API server took to answer.",
            ("host", "verb"),
            buckets=_REQUEST_BUCKETS,
            registry=self.registry,
        )

    def request_observer(self, server: str) -> Callable[[str, str, float], None]:
        """Return an `observe` function for an Api, which counts and times its requests."""
        host = urlsplit(server).netloc.rpartition("@")[2]

        def observe(method: str, code: str, seconds: float) -> None:
            self._requests.labels(code, host, method).inc()
            self._durations.labels(host, method).observe(seconds)

        return observe

    def track_election(self, name: str, is_leading: Callable[[], bool]) -> None:
        Gauge(
            "leader_election_master_status",
            "1 while this process holds the lease, and 0 otherwise.",
            ("name",),
            registry=self.registry,
        ).labels(name).set_function(is_leading)

    def collect(self) -> Iterator[Metric]:
        return _exported((*self.registry.collect(), *self._of_queues()), self._disabled)

    def text(self) -> bytes:
        """Render the body of /metrics."""
        return generate_latest(self)

    def _of_queues(self) -> list[Metric]:
        depth = GaugeMetricFamily("workqueue_depth", "Keys that are due.", labels=["name"])
        adds = CounterMetricFamily("workqueue_adds", "Keys that were added.", labels=["name"])
        retries = CounterMetricFamily("workqueue_retries", "Keys that failed.", labels=["name"])
        for queue in self.queues:
            depth.add_metric([queue.name], len(queue))
            adds.add_metric([queue.name], queue.adds)
            retries.add_metric([queue.name], queue.retries)
        return [depth, adds, retries]


class HealthMetrics(Collector):
    """What /metrics/slis shows: the results of the health checks that probes have asked for."""

    def __init__(self, disabled: Collection[str]) -> None:
        self._disabled = disabled
        self._process = ProcessCollector(registry=None)
        labels = "name", "type"
        self._latest = Gauge(
            "kubernetes_healthcheck", "1 if the check last passed.", labels, registry=None
        )
        self._counts = Counter(
            "kubernetes_healthchecks", "Checks made.", (*labels, "status"), registry=None
        )

    def record(self, probe: str, passed: Mapping[str, bool]) -> None:
        for check, is_ok in passed.items():
            self._latest.labels(check, probe).set(is_ok)
            self._counts.labels(check, probe, "success" if is_ok else "error").inc()

    def collect(self) -> Iterator[Metric]:
        start = (m for m in self._process.collect() if m.name == "process_start_time_seconds")
        return _exported((*self._latest.collect(), *self._counts.collect(), *start), self._disabled)

    def text(self) -> bytes:
        return generate_latest(self)


def _exported(metrics: Iterable[Metric], disabled: Collection[str]) -> Iterator[Metric]:
    for metric in metrics:
        name = f"{metric.name}_total" if metric.type == "counter" else metric.name
        if name not in disabled:
            metric.samples = [*map(_with_go_bound, metric.samples)]
            yield metric


def _with_go_bound(sample: Sample) -> Sample:
    """Write a bucket's bound as Go does, `1` and not `1.0`, since queries match it as text."""
    if "le" not in sample.labels:
        return sample
    return sample._replace(labels=sample.labels | {"le": sample.labels["le"].removesuffix(".0")})
