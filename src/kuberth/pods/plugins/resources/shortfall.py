"""A node with too little of a resource: by how much, and what would fit instead."""

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.pod import Container, PodSpec, Resources
from kuberth.objects.quantity import format_amount, is_bytes, milli
from kuberth.pods.cache.requests import GPU
from kuberth.pods.cache.view import View
from kuberth.pods.framework.status import Change, Rejection

_MEBIBYTE = 2**20


class Shortfall(Rejection, frozen=True):
    """Rejects the nodes that have less of `resource` free than the pod `asks`."""

    resource: str = ""
    asks: int = 0

    def beyond_preemption(self, view: View) -> Mask:
        return view.allocatable(self.resource) < self.asks

    def nearness(self, view: View) -> Column:
        return np.clip(self._free(view) / self.asks, 0, 1)

    def describe(self, view: View, rows: Rows) -> str:
        asks = f"asks {self._format(self.asks)} {self.resource}"
        if not view.allocatable(self.resource)[rows].any():
            return f"{asks}; offers none"
        best = int(rows[self._free(view)[rows].argmax()])
        free = self._format(self._usable(view, best))
        if len(rows) == 1:
            return f"{asks}; {free} is free"
        return f"{asks}; the most free is {free} on {view.nodes.names[best]}"

    def remedy(self, view: View, row: int) -> Change | None:
        free = self._usable(view, row)
        if not free:
            return None
        asks = f"{self._format(free)} {self.resource} instead of {self._format(self.asks)}"
        return Change(
            f"request {asks}", lambda spec: self._shrink(spec, free), 1 - free / self.asks
        )

    def _free(self, view: View) -> Column:
        """What is free on each node. A GPU that is shared is no use to a request for whole ones."""
        free = view.free(self.resource)
        return free - np.count_nonzero(view.gpus.shared, axis=1) if self.resource == GPU else free

    def _usable(self, view: View, row: int) -> int:
        """What is free, in an amount that a person would write."""
        free = max(0, int(self._free(view)[row]))
        return free - free % _MEBIBYTE if is_bytes(self.resource) and free > _MEBIBYTE else free

    def _format(self, amount: int) -> str:
        return format_amount(self.resource, amount)

    def _shrink(self, spec: PodSpec, total: int) -> PodSpec:
        """Scale every request alike, so that with the overhead they come to `total`."""
        unit = 1 if self.resource == "cpu" else 1000
        overhead = milli(spec.overhead.get(self.resource, 0))
        new, old = max(0, total * unit - overhead), max(1, self.asks * unit - overhead)

        def scaled(resources: Resources) -> Resources:
            if self.resource not in resources.requests:
                return resources
            amount = milli(resources.requests[self.resource]) * new // old
            return replace(resources, requests=resources.requests | {self.resource: f"{amount}m"})

        def each(containers: tuple[Container, ...]) -> tuple[Container, ...]:
            return tuple(replace(c, resources=scaled(c.resources)) for c in containers)

        return replace(
            spec,
            containers=each(spec.containers),
            init_containers=each(spec.init_containers),
            resources=spec.resources and scaled(spec.resources),
        )
