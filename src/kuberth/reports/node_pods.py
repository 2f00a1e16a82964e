"""The pods of each node before and after, which a map lists when a node is selected."""

from collections.abc import Iterator, Mapping
from functools import cache

from kuberth.objects.pod import Pod
from kuberth.objects.quantity import is_bytes
from kuberth.objects.roles import is_per_node, is_static
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.shares import FRACTION, WHOLE
from kuberth.pods.cache.usage import Usage
from kuberth.reports.page import PodRow


def pod_rows(before: Usage, after: Usage, notes: Mapping[str, str]) -> Iterator[PodRow]:
    """Yield a row for each pod that has a node at either time. `notes` is by `namespace/name`."""
    first, last, remaining = _places(before), _places(after), {node.name for node in after.nodes}
    cells = cache(request_cells)
    for key in sorted(first.keys() | last.keys()):
        source, old = first.get(key, ("", None))
        target, new = last.get(key, ("", None))
        info = new or old
        assert info is not None
        note = notes.get(key) or (_note(old.pod, source, target, remaining) if old else "")
        yield PodRow(key, source, target, note, *cells(info.requests))


def _places(usage: Usage) -> dict[str, tuple[str, PodInfo]]:
    return {
        each.pod.key: (node.name, each)
        for node, pods in zip(usage.nodes, usage.pods, strict=True)
        for each in pods
    }


def _note(pod: Pod, source: str, target: str, remaining: set[str]) -> str:
    if source == target and pod.metadata.deletion_timestamp is not None:
        return "terminating"
    if source == target and (pod.source.generated or not pod.spec.node_name):
        return "newly placed"  # Plans place the new pods before they start.
    if not target and source not in remaining and (is_per_node(pod) or is_static(pod)):
        return "goes with the node"
    return ""


def request_cells(requests: PodRequests) -> tuple[str, str, str]:
    """Return the CPU, the memory and all other requests, as text."""
    amounts = {name: _amount(name, amount) for name, amount in requests.amounts.items()}
    if share := requests.held.get(FRACTION):
        amounts["of a GPU"] = f"{share / WHOLE:.3g}"
    cpu, memory = amounts.pop("cpu", "-"), amounts.pop("memory", "-")
    return cpu, memory, ", ".join(f"{n} {name}" for name, n in amounts.items())


def _amount(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if is_bytes(resource):
        for suffix, unit in ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10):
            if amount >= unit:
                return f"{round(amount / unit, 1):g}{suffix}"
    return str(amount)
