"""The topology domain that each pending gang is meant for, and that its new nodes have to join."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.objects.errors import InputError
from kuberth.objects.gangs import Gang
from kuberth.objects.node import HOSTNAME
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.gangs.domains import Domains, domain_codes, most_on_a_node
from kuberth.pods.scheduler import Scheduler

if TYPE_CHECKING:
    from kuberth.planning.sizing.problem import PodClass


def gang_keys(scheduler: Scheduler) -> list[str]:
    """The labels, other than the host's name, in which some pending gang's nodes must agree."""
    found = (domains.required for _, domains in _gangs(scheduler, scheduler.pending))
    return sorted(set[str]().union(*found) - {HOSTNAME})


def check_keys(scheduler: Scheduler) -> None:
    """Raise InputError for a topology key that no node has. Call it with the offers as nodes."""
    for pod in (pod for pod in scheduler.pending if pod.signature.gang):
        if why := scheduler.gangs.unknown_key(pod.signature, scheduler.cache.nodes.labels):
            raise InputError(f"{pod.pod.describe()}: {why}, and no shape either")


def chosen_domains(
    scheduler: Scheduler,
    pods: Sequence[PodInfo],
    kinds: Mapping[PodSignature, Sequence["PodClass"]],
    room: Column,
    probes: Rows,
    costs: Column,
) -> Iterator[tuple[PodSignature, Mask]]:
    """For the pods of each gang that requires a domain, the nodes of the cheapest one to complete.

    The gangs choose in turn, each from the `room` that the others have left, and between equals
    take the tightest as the scheduler does. `probes` stand for the offers, at these `costs`.
    """
    nodes, room = scheduler.cache.nodes, room.copy()
    rows, is_existing = np.arange(len(nodes)), ~nodes.mask(probes)
    for members, domains in _gangs(scheduler, pods):
        signatures = {pod.signature: pod for pod in members if pod.signature in kinds}
        if not (domains.required and signatures):
            continue
        codes, labelled = domain_codes(nodes, domains.required)
        size, left = codes.max() + 1, room.copy()
        hopeless, cost, space = np.zeros(size), np.zeros(size), np.zeros(size)
        classes = [(each, group) for each in signatures for group in kinds[each]]
        for signature, group in sorted(classes, key=lambda pair: tuple(-pair[1].asks[::-1])):
            limit = most_on_a_node(scheduler, signatures[signature])
            most = np.minimum(group.most(left, rows), limit) * labelled
            space += np.bincount(codes, most * is_existing, size)
            taken = _first_fit(most * is_existing, codes, group.size)
            left -= taken[:, None] * group.asks
            short = group.size - np.bincount(codes, taken, size)
            wanted = np.ceil(short[codes[probes]] / np.maximum(most[probes], 1))
            helps = (most[probes] > 0) & ((wanted <= 1) | (HOSTNAME not in domains.required))
            cheapest = np.where(short > 0, np.inf, 0)
            np.minimum.at(cheapest, codes[probes][helps], (wanted * costs)[helps])
            hopeless += short * np.isinf(cheapest)
            cost += np.where(np.isinf(cheapest), 0, cheapest)
        is_new = np.bincount(codes, domains.begun, size) == 0
        inside = (codes == np.lexsort((space, cost, hopeless, is_new))[0]) & labelled
        room[inside] = left[inside]
        yield from ((signature, inside) for signature in signatures)


def _gangs(
    scheduler: Scheduler, pods: Sequence[PodInfo]
) -> Iterator[tuple[list[PodInfo], Domains]]:
    members = defaultdict[Gang, list[PodInfo]](list)
    for pod in sorted((p for p in pods if p.signature.gang), key=lambda p: -p.signature.priority):
        assert pod.signature.gang
        members[pod.signature.gang].append(pod)
    for gang, its in members.items():
        yield its, Domains(scheduler, gang, its, len(its))


def _first_fit(most: Column, codes: Rows, pods: int) -> Column:
    """How many pods each node takes, if that many fill the nodes of every domain in turn."""
    order = np.argsort(codes, kind="stable")
    totals, before = np.bincount(codes, most), np.zeros(len(most))
    before[order] = most[order].cumsum() - most[order] - (totals.cumsum() - totals)[codes[order]]
    taken: Column = np.clip(pods - before, 0, most)
    return taken
