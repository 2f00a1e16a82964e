"""Puts a world's bound pods on their nodes, and finds what is wrong with its pools and gangs."""

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.pod import Pod
from kuberth.objects.teams import POOL_ANNOTATION
from kuberth.pods.catalog import Catalog, PodInfo
from kuberth.pods.cluster import Cluster
from kuberth.pods.demand import FRACTION, GPU
from kuberth.pods.devices import DEVICES_ANNOTATION, Indexes


def settle(cluster: Cluster, catalog: Catalog, warn: Warn) -> list[PodInfo]:
    """Returns the pods that wait for a node."""
    row_of = cluster.nodes.row
    pending, strays, with_gpus = list[PodInfo](), list[Pod](), list[PodInfo]()
    for pod in cluster.world.all(Pod):
        if pod.finished:
            continue
        if not pod.is_bound:
            if not pod.terminating:
                pending.append(catalog(pod))
                if pod.status.nominated_node_name in row_of:
                    cluster.nominate(pending[-1], row_of[pod.status.nominated_node_name])
        elif pod.spec.node_name not in row_of:
            strays.append(pod)
        elif FRACTION in (info := catalog(pod)).demand.held or _names_devices(info):
            with_gpus.append(info)
        else:
            cluster.bind(info, row_of[pod.spec.node_name])
    # Those that name their devices go first, and the others are packed from the largest down.
    with_gpus.sort(key=lambda p: (not _names_devices(p), -p.demand.held.get(FRACTION, 0)))
    for info in with_gpus:
        row = row_of[info.pod.spec.node_name]
        cluster.bind(info, row, _devices(info.pod, int(cluster.nodes.allocatable(GPU)[row])))
    cluster.mix.update(pod.demand for pod in (*cluster.row_of, *pending))
    if strays:
        warn(
            f"{len(strays)} pod(s) are on nodes that are not in the input, and hold no room: "
            f"the first is {strays[0].key} on {strays[0].spec.node_name}"
        )
    _check_teams(cluster, pending, warn)
    return pending


def _names_devices(pod: PodInfo) -> bool:
    return DEVICES_ANNOTATION in pod.pod.metadata.annotations


def _devices(pod: Pod, offered: int) -> Indexes:
    """Only a wish: a pod that has since been put on another node carries it too."""
    written = pod.metadata.annotations.get(DEVICES_ANNOTATION, "").split(",")
    numbers = (int(each) for each in written if each.isdecimal() and len(each) < 4)
    return tuple(number for number in numbers if number < offered)


def _check_teams(cluster: Cluster, pending: list[PodInfo], warn: Warn) -> None:
    pools = cluster.pools
    for fault in (*pools.faults, *cluster.gangs.faults.values()):
        if fault.is_fatal:
            raise InputError(fault.message)
    if pools.faults:
        more = f", and so are {len(pools.faults) - 1} more" if pools.faults[1:] else ""
        warn(pools.faults[0].message + more)
    named = {p.traits.pool: p.pod for p in (*cluster.row_of, *pending) if p.traits.pool}
    for name, pod in named.items():
        if not pools.knows(name):
            warn(f"{pod.describe()}: {unknown_pool(name)}")


def unknown_pool(name: str) -> str:
    return f"the annotation {POOL_ANNOTATION} names no pool ({name}), so it is in the default pool"
