"""karmada-scheduler's metrics, under its names and with its buckets."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from kuberth.karmada.binding import Binding, Targets
from kuberth.karmada.candidates import Candidates
from kuberth.karmada.estimates import NO_ESTIMATES, Estimates
from kuberth.karmada.filtering import CompiledPlacement
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin
from kuberth.karmada.result import ScheduleFailure, ScheduleResult
from kuberth.karmada.scheduler import KarmadaScheduler
from kuberth.karmada.settings import Settings
from kuberth.karmada.triggers import Trigger
from kuberth.objects.errors import Warn

T = TypeVar("T")

_PREFIX = "karmada_scheduler_"


class KarmadaMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def histogram(
            name: str, text: str, labels: str, first: float, factor: float, steps: int
        ) -> Histogram:
            buckets = [first * factor**step for step in range(steps)]
            name = f"{_PREFIX}{name}_duration_seconds"
            return Histogram(name, text, labels.split(), registry=registry, buckets=buckets)

        def counter(name: str, text: str, labels: str) -> Counter:
            return Counter(_PREFIX + name, text, labels.split(), registry=registry)

        self._registry, by_result = registry, "result schedule_type"
        self._attempts = counter("schedule_attempts", "Attempts to schedule.", by_result)
        self._times = histogram("e2e_scheduling", "Deciding and writing.", by_result, 1e-3, 2, 15)
        self.incoming = counter("queue_incoming_bindings", "Bindings that were queued.", "event")
        self.steps = histogram("scheduling_algorithm", "Deciding.", "schedule_step", 1e-3, 2, 15)
        by_point = "extension_point result"
        self.points = histogram("framework_extension_point", "All plugins.", by_point, 1e-4, 2, 12)
        by_plugin = f"plugin {by_point}"
        self.plugins = histogram("plugin_execution", "One plugin.", by_plugin, 1e-5, 1.5, 20)

    def attempted(self, trigger: Trigger, has_failed: bool, seconds: float) -> None:
        """Count and time one attempt to schedule a binding, with its writes."""
        kind = "ScaleSchedule" if trigger is Trigger.SCALE else "ReconcileSchedule"
        labels = "error" if has_failed else "scheduled", kind
        self._attempts.labels(*labels).inc()
        self._times.labels(*labels).observe(seconds)

    def track_pending(self, count: Callable[[str], int]) -> None:
        """Export the length of each queue, which `count` gives by the queue's name."""
        name = "scheduler_pending_bindings"
        pending = Gauge(name, "By queue.", ["queue"], registry=self._registry)
        for queue in ("active", "backoff", "unschedulable"):
            pending.labels(queue).set_function(partial(count, queue))


class TimedScheduler(KarmadaScheduler):
    """A scheduler that times its steps and plugins, as the plain one may not read a clock.

    Time that is in no other step counts as Select.
    """

    def __init__(self, settings: Settings, warn: Warn, metrics: KarmadaMetrics) -> None:
        super().__init__(settings, warn)
        self._metrics = metrics
        self._spent = defaultdict[str, float](float)
        self.plugins = list(map(self._timed_plugin, self.plugins))

    def decide(self, binding: Binding, estimates: Estimates = NO_ESTIMATES) -> ScheduleResult:
        spent, start = self._spent, perf_counter()
        spent.clear()
        outcome = super().decide(binding, estimates)
        spent["Select"] = perf_counter() - start - sum(spent.values())
        for step in ("Filter", "Score", "Select", "AssignReplicas"):
            self._metrics.steps.labels(step).observe(spent[step])
        for point in ("Filter", "Score"):
            self._metrics.points.labels(point, "Success").observe(spent[point])
        return outcome

    def _assign(
        self, attempt: BindingAttempt, chosen: Candidates, plan: CompiledPlacement
    ) -> Targets | ScheduleFailure:
        start = perf_counter()
        found = super()._assign(attempt, chosen, plan)
        self._spent["AssignReplicas"] += perf_counter() - start
        return found

    def _timed_plugin(self, plugin: KarmadaPlugin) -> KarmadaPlugin:
        name, check, rate = plugin.name, plugin.filter, plugin.score
        return replace(
            plugin,
            filter=self._timed(name, "Filter", partial(_listed, check)) if check else None,
            score=self._timed(name, "Score", rate) if rate else None,
        )

    def _timed(
        self, name: str, point: str, run: Callable[[BindingAttempt], T]
    ) -> Callable[[BindingAttempt], T]:
        series = self._metrics.plugins.labels(name, point, "Success")

        def timed(attempt: BindingAttempt) -> T:
            start = perf_counter()
            found = run(attempt)
            series.observe(seconds := perf_counter() - start)
            self._spent[point] += seconds
            return found

        return timed


def _listed(check: Callable[[BindingAttempt], Iterable[T]], attempt: BindingAttempt) -> list[T]:
    return list(check(attempt))
