"""The placement controller's metrics, under its names and with its buckets."""

from prometheus_client import CollectorRegistry, Histogram

_NAME = "placement_scheduling"
_BUCKETS = [float(f"1e{power}") for power in range(-6, 4)]


class PlacementMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def histogram(stage: str, text: str, *labels: str) -> Histogram:
            name = f"scheduling_{stage}_duration_seconds"
            return Histogram(name, text, ("name", *labels), registry=registry, buckets=_BUCKETS)

        self.scheduling = histogram("scheduling", "Deciding a placement.").labels(_NAME)
        self.binding = histogram("bind", "Writing its decisions and status.").labels(_NAME)
        self._cel = histogram("cel_runtime", "One run of a CEL expression.").labels(_NAME)
        self._plugins = histogram("plugin", "One run of a plugin.", "plugin_type", "plugin_name")

    def observe(self, stage: str, name: str, seconds: float) -> None:
        """Record the time of one stage of an attempt, as a `TimeSlice` reports it."""
        if stage == "cel":
            self._cel.observe(seconds)
        elif name:
            self._plugins.labels(_NAME, stage, name).observe(seconds)
