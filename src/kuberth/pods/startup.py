"""Puts a world's pods into a new cache, and reports what is wrong with its pools and gangs."""

from kuberth.admission.resource_claims import lacking_their_claims
from kuberth.objects.device_pools import local_slices
from kuberth.objects.devices import DeviceClass
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.pod import Pod
from kuberth.objects.teams import misspelt_fields
from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.gpus import DEVICES_ANNOTATION
from kuberth.pods.cache.kai import GROUP_LABEL, bind_to_gpus
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.gangs.table import Gangs
from kuberth.pods.pools.table import Pools, unknown_pool


def add_pods(cache: Cache, warn: Warn) -> list[PodInfo]:
    """Bind the world's running pods, and return those that wait for a node."""
    row_of, pod_info = cache.nodes.row, cache.pod_info
    pending, strays, with_gpus = list[PodInfo](), list[Pod](), list[PodInfo]()
    for pod in cache.world.all(Pod):
        if pod.status.phase and pod.finished:
            continue
        if not (pod.spec.node_name and pod.is_bound):
            if pod.metadata.deletion_timestamp is None:
                pending.append(pod_info(pod))
                if pod.status.nominated_node_name in row_of:
                    cache.nominate(pending[-1], row_of[pod.status.nominated_node_name])
        elif pod.spec.node_name not in row_of:
            strays.append(pod)
        elif (info := pod_info(pod)).requests.share or _names_gpus(pod):
            with_gpus.append(info)
        else:
            cache.bind(info, row_of[pod.spec.node_name])
    bind_to_gpus(cache, with_gpus)
    cache.mix.update([pod.requests for pod in (*cache.row_of, *pending)])
    if slices := local_slices(cache.world):
        unaccounted = [*lacking_their_claims(cache.world), *_served_without_a_claim(cache)]
        cache.with_unknown_devices = slices.keys() & {pod.spec.node_name for pod in unaccounted}
    if strays:
        warn(
            f"{len(strays)} pod(s) are on nodes that are not in the input, and hold no room: "
            f"the first is {strays[0].key} on {strays[0].spec.node_name}"
        )
    _check_pools_and_gangs(cache, pending, warn)
    return pending


def _served_without_a_claim(cache: Cache) -> list[Pod]:
    """The running pods, as written by hand, whose extended resources only DRA can have served."""
    served = {each.spec.extended_resource_name for each in cache.world.all(DeviceClass)}
    return [
        info.pod
        for info, row in cache.row_of.items()
        if info.pod.is_new and not info.pod.status.extended_resource_claim_status
        for resource in served.intersection(info.signature.extended)
        if not cache.nodes.allocatable(resource)[row]
    ]


def _names_gpus(pod: Pod) -> bool:
    return DEVICES_ANNOTATION in pod.metadata.annotations or GROUP_LABEL in pod.metadata.labels


def _check_pools_and_gangs(cache: Cache, pending: list[PodInfo], warn: Warn) -> None:
    pools = cache.index(Pools)
    for fault in (*pools.faults, *cache.index(Gangs).faults.values()):
        if fault.is_fatal:
            raise InputError(fault.message)
    has_all_nodes = cache.nodes and not cache.settings.adds_nodes
    for each in (each for each in pending if each.signature.gang and has_all_nodes):
        if why := cache.index(Gangs).unknown_key(each.signature, cache.nodes.labels):
            raise InputError(f"{each.pod.describe()}: {why}")
    if pools.faults:
        more = f", and so are {len(pools.faults) - 1} more" if pools.faults[1:] else ""
        warn(pools.faults[0].message + more)
    for pool in pools.objects.values():
        for key, meant in misspelt_fields(pool):
            warn(f"{pool.describe()}: spec.{key}: unknown field, ignored; did you mean {meant}?")
    governed = (p for p in (*cache.row_of, *pending) if p.signature.pool) if pools else ()
    if claimant := next((p.pod for p in governed if p.signature.spec.resource_claims), None):
        warn(
            f"{claimant.describe()}: devices that pods claim through DRA do not count in pools' "
            "accounts or shares, so a lender's devices may be shared out unevenly"
        )
    named = {p.signature.pool: p.pod for p in (*cache.row_of, *pending) if p.signature.pool}
    for name, pod in named.items():
        if not pools.knows(name):
            warn(f"{pod.describe()}: {unknown_pool(name)}")
