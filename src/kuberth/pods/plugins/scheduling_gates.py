"""A pod with scheduling gates waits until they are removed."""

from msgspec.structs import replace

from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.status import Change, Hold, Rejection


class SchedulingGates(FilterPlugin[list[str]]):
    def read(self, pod: PodSignature) -> list[str] | None:
        gates = pod.spec.scheduling_gates
        return [gate.name for gate in gates] if gates else None

    def prepare_filter(self, wanted: list[str], lister: Lister) -> list[Rejection]:
        change = Change(
            f"remove the scheduling gate {', '.join(wanted)}",
            lambda spec: replace(spec, scheduling_gates=()),
        )
        reason = f"waiting for scheduling gates: [{' '.join(wanted)}]"
        return [Hold(lister.nodes.all, reason, unresolvable=True, change=change)]
