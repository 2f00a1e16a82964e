"""`capacity`: for a person, and in kluster-capacity's shape."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kuberth.objects.manifest import manifest
from kuberth.planning.capacity import Capacity, CopiedPod, Estimate
from kuberth.pods.cache.usage import usage_of
from kuberth.reports.kluster import creation_timestamp, resource_fields, stop_reason
from kuberth.reports.node_pods import pod_rows, request_cells
from kuberth.reports.nodes import node_map
from kuberth.reports.page import Lines, Map, Page, PodRow, Table
from kuberth.reports.text import counted, some


def capacity_data(estimate: Estimate) -> dict[str, Any]:
    capacity, scheduler = estimate.capacity, estimate.scheduler
    pods = [member.pod for member in estimate.members]
    requirements = [
        {
            "podName": pod.name,
            "resources": resource_fields(scheduler.cache.pod_info(pod).requests.amounts),
            "nodeSelectors": pod.spec.node_selector or None,
        }
        for pod in pods
    ]
    return {
        "spec": {
            "templates": [manifest(pod) | {"status": {}} for pod in pods],
            "podRequirements": requirements,
        },
        "status": {
            "creationTimestamp": creation_timestamp(scheduler.settings.now),
            "replicas": capacity.count,
            "gangs": capacity.gangs,
            "stopReason": stop_reason(capacity.stop, capacity.message),
            "pods": [_pod_data(pod) for pod in capacity.pods],
            "quotas": capacity.quotas,
        },
    }


def _pod_data(pod: CopiedPod) -> dict[str, Any]:
    reasons = Counter(reason for each in pod.stopped_by.values() for reason in each)
    return {
        "podName": pod.name,
        "kind": pod.kind,
        "namespace": pod.namespace,
        "replicasPerSet": pod.per_set,
        "gang": pod.gang,
        "replicasOnNodes": [{"nodeName": name, "replicas": n} for name, n in pod.nodes.items()],
        "summary": [{"reason": reason, "count": n} for reason, n in reasons.most_common()],
        "stoppedBy": pod.stopped_by,
    }


def capacity_page(
    estimates: Sequence[Estimate], together: bool, is_good: bool, waiting: int, with_maps: bool
) -> Page:
    found = [each.capacity for each in estimates]
    answer = [line for each in found for line in _answer(each, together)]
    if len(found) > 1:
        counts = some([f"{_amount(each)} of {each.pods[0].name}" for each in found], False, 6)
        answer.insert(0, f"More pods that fit, each kind on its own: {counts}.")
    if waiting:
        pods = counted(waiting, "pending pod")
        answer.append(f"No room is kept for {pods}. To place those first, add --after-schedule.")
    tables = [*(_nodes(each) for each in found), _quotas(found)]
    maps = [_map(each) for each in estimates] if with_maps else []
    return Page("Capacity", answer, is_good, tables, maps)


def _title(pod: CopiedPod) -> str:
    return f"{pod.kind} {pod.namespace}/{pod.name}"


def _amount(capacity: Capacity) -> str:
    return f"{capacity.count:,}" if capacity.gangs is None else counted(capacity.gangs, "gang")


def _answer(capacity: Capacity, together: bool) -> Iterator[str]:
    count, pods = capacity.gangs or capacity.count, capacity.pods
    if together := together or capacity.gangs is not None:
        noun = "gang" if capacity.gangs is not None else "set"
        subject = some([f"{pod.per_set:,} {pod.name}" for pod in pods], False, 6)
    else:
        noun, subject = "pod", _title(pods[0])
    if capacity.stop == "SchedulerError":
        beyond = f" after the first {count:,}" if count else ""
        yield f"Cannot tell how many more {noun}s of {subject} fit{beyond}."
    elif count:
        nodes = counted(len({name for pod in pods for name in pod.nodes}), "node")
        more = f"{'At least ' * (capacity.stop == 'LimitReached')}{counted(count, f'more {noun}')}"
        yield f"{more} of {subject} {'fits' if count == 1 else 'fit'}, on {nodes}."
    else:
        yield f"No further {noun} of {subject} fits."
    if capacity.stop != "LimitReached":
        refused = next((f" for {_title(pod)}" for pod in pods if together and pod.stopped_by), "")
        yield f"What stops it{refused}: {capacity.message.removesuffix('.')}."


def _nodes(capacity: Capacity) -> Table:
    pods = capacity.pods
    reasons = next((pod.stopped_by for pod in pods if pod.stopped_by), {})
    names = sorted(set(reasons).union(*(pod.nodes for pod in pods)))
    header = ["NODE", *(pod.name for pod in pods), *["STOPPED BY"] * bool(reasons)]
    rows = [
        [name, *(pod.nodes.get(name, 0) for pod in pods), Lines(reasons.get(name, ()))]
        for name in names
    ]
    title = f"Copies of {some([pod.name for pod in pods], False)}"
    return Table(title, header, [row[: len(header)] for row in rows], "node")


def _quotas(found: Sequence[Capacity]) -> Table:
    rows = [
        (
            f"{line.namespace}/{line.name}",
            line.resource,
            line.hard,
            line.used,
            line.each,
            line.allows,
            some([pod.name for pod in capacity.pods], False),
        )
        for capacity in found
        for line in capacity.quotas
    ]
    header = ["QUOTA", "RESOURCE", "HARD", "USED", "EACH", "ALLOWS", "OF"]
    return Table("Quotas", header, rows, "line")


def _map(estimate: Estimate) -> Map:
    scheduler, pods = estimate.scheduler, estimate.capacity.pods
    nodes, before = scheduler.cache.nodes, usage_of(scheduler.cache)
    sizes, requested = dict(before.allocatable), dict(before.requested)
    for member, pod in zip(estimate.members, pods, strict=True):
        counts = np.array([pod.nodes.get(name, 0) for name in nodes.names], float)
        for resource, amount in (
            scheduler.cache.pod_info(member.pod).requests.amounts | {"pods": 1}
        ).items():
            sizes.setdefault(resource, nodes.allocatable(resource).astype(float))
            requested[resource] = requested.get(resource, 0) + counts * amount
    notes = {name: "; ".join(_notes(pods, name)) for name in nodes.names}

    def with_copies() -> Iterator[PodRow]:
        for member, pod in zip(estimate.members, pods, strict=True):
            cells = request_cells(scheduler.cache.pod_info(member.pod).requests)
            for node, copies in pod.nodes.items():
                yield PodRow(_title(pod), "", node, f"{copies:,} more would fit", *cells)
        yield from pod_rows(before, before, {})

    shown = node_map(before, replace(before, allocatable=sizes, requested=requested), notes=notes)
    stages = "Now", f"With {some([pod.name for pod in pods], False)}"
    return replace(shown, stages=stages, pods=with_copies)


def _notes(pods: Sequence[CopiedPod], node: str) -> Iterator[str]:
    yield from (f"Takes {pod.nodes[node]:,} of {pod.name}" for pod in pods if node in pod.nodes)
    for pod in pods:
        yield from pod.stopped_by.get(node, ())
