"""The nodes that can be added: each shape, in each zone that has it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

from msgspec.structs import replace

from kuberth.admission.spelling import check_spelling
from kuberth.objects.device_pools import local_slices
from kuberth.objects.devices import ResourceSlice
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import Labels, Metadata, Object, fingerprint
from kuberth.objects.node import (
    CONTROL_PLANE_ROLES,
    HOSTNAME,
    OLD_ZONE,
    ZONE,
    Node,
    NodeStatus,
)
from kuberth.objects.quantity import milli, scheduler_units
from kuberth.objects.roles import is_virtual
from kuberth.objects.world import World
from kuberth.planning.prices import INSTANCE_TYPE, instance_type
from kuberth.planning.sizing.taints import LastingTaints

_PLACE = re.compile(r"(.*/)?(zone|zone-id|region)")
"""Clouds and storage drivers each have labels of their own for where a node is."""
_FROM_KUBELET = "kubernetes.io/os", "kubernetes.io/arch"
_MANY_VALUES = 8


@dataclass(frozen=True)
class Choice:
    """What the user allows. With neither `shapes` nor `like`, that is every existing shape."""

    shapes: Sequence[Node] = ()
    like: Sequence[str] = ()
    zones: Sequence[str] = ()


@dataclass(frozen=True)
class Offer:
    """One shape of node in one zone, of which any number may be added."""

    model: Node
    """The manifest or the existing node, with its lasting taints."""
    is_existing: bool
    template: Node
    """As a new one would join the cluster. Its name is the stem of theirs."""

    @property
    def zone(self) -> str:
        return zone_of(self.template.metadata.labels)

    @property
    def bulk(self) -> tuple[float, ...]:
        """Its cpu and memory, in scheduler units."""
        amounts = self.template.allocatable
        return tuple(float(scheduler_units(r, milli(amounts.get(r, 0)))) for r in ("cpu", "memory"))

    @property
    def priced(self) -> Node:
        """The template's labels, under the name that an error should give."""
        labels = self.template.metadata.labels
        return replace(self.model, metadata=replace(self.model.metadata, labels=labels))


def zone_of(labels: Labels) -> str:
    """The zone in a node's labels, or ""."""
    return labels.get(ZONE) or labels.get(OLD_ZONE, "")


def shapes_among(objects: Iterable[Object], where: str, warn: Warn) -> list[Node]:
    """The Nodes among the objects read from `where`, checked for use as shapes."""
    shapes = []
    for obj in objects:
        if not isinstance(obj, Node):
            warn(f"{where}: only Nodes are shapes, so give its {obj.kind} objects to -f")
            continue
        if not obj.name:
            raise obj.error("metadata.name", "is required of a shape")
        if missing := {"cpu", "memory", "pods"} - obj.allocatable.keys():
            raise obj.error(f"status.allocatable.{min(missing)}", "is required of a shape")
        if obj.is_new:
            check_spelling(obj, warn)
        shapes.append(obj)
    if not shapes:
        raise InputError(f"{where}: holds no Node to take as a shape")
    return shapes


def offers_of(world: World, choice: Choice, keys: Sequence[str] = ()) -> list[Offer]:
    """Every offer that the choice allows. It is an InputError if there is none.

    `keys` are the gangs' topology keys. A manifest without them is offered in each domain too.
    """
    lasting = LastingTaints(world)
    nodes = sorted(map(lasting, world.all(Node)), key=lambda node: node.name)
    places = {zone_of(n.metadata.labels): _place_of(n.metadata.labels) for n in reversed(nodes)}
    zones = list(dict.fromkeys(choice.zones))
    shapes, domains = [*map(lasting, choice.shapes)], _domains(nodes, keys)
    found = [
        (shape, labels, zone)
        for shape, own, zone in _from_manifests(shapes, nodes, zones, sorted(filter(None, places)))
        for labels in _in_each_domain(own, domains[zone])
    ]
    manifests = len(found)
    if choice.like or not choice.shapes:
        found += _from_cluster(nodes, choice.like, zones, local_slices(world), keys)
    if not found:
        raise InputError(
            f"no shape is in {' or '.join(zones)}"
            if choice.shapes
            else "the input has no node to copy: give node shapes with --shapes"
        )
    taken = {re.sub(r"-\d+$", "", node.name) for node in nodes} | {node.name for node in nodes}
    offers = []
    for number, (model, labels, zone) in enumerate(found):
        if zone != zone_of(labels):
            if number >= manifests:
                labels = labels | _new_domain(labels, keys, zone, domains[zone])
            labels = _moved(labels, zone, places.get(zone))
        place = "-".join(dict.fromkeys([zone, *(labels.get(key, "") for key in keys)]))
        name = _free_name(f"new-{instance_type(model) or model.name}"[:32], place, taken)
        is_existing = number >= manifests
        offers.append(Offer(model, is_existing, _template(model, name, labels)))
    return offers


def _domains(nodes: Sequence[Node], keys: Sequence[str]) -> defaultdict[str, list[Labels]]:
    """For each zone, the values that its nodes have for the topology keys."""
    found = defaultdict[str, list[Labels]](list)
    for labels in (node.metadata.labels for node in nodes if keys):
        domain = {key: labels[key] for key in keys if key in labels}
        if domain not in found[zone_of(labels)]:
            found[zone_of(labels)].append(domain)
    return found


def _in_each_domain(own: Labels, domains: Sequence[Labels]) -> Iterator[Labels]:
    """A shape's labels, and then those with each domain's that add to them and contradict none."""
    yield own
    yield from (own | each for each in domains if own | each == each | own != own)


def _new_domain(labels: Labels, keys: Sequence[str], zone: str, known: Sequence[Labels]) -> Labels:
    """New values for a copy in another zone, which cannot be in a rack that the zone lacks."""
    return {
        key: f"{labels[key][:40]}-{zone[:20]}"
        for key in keys
        if key in labels and not (key.endswith("instance-type") or _PLACE.fullmatch(key))
        if all(each.get(key) != labels[key] for each in known)
    }


def _from_manifests(
    shapes: Sequence[Node], nodes: Sequence[Node], zones: Sequence[str], known: Sequence[str]
) -> Iterator[tuple[Node, Labels, str]]:
    usual = {"kubernetes.io/os": "linux"}
    for key in _FROM_KUBELET:
        if len(values := {node.metadata.labels.get(key, "") for node in nodes} - {""}) == 1:
            usual[key] = values.pop()
    named: dict[str, Node] = {}
    for shape in shapes:
        if named.setdefault(shape.name, shape) is not shape:
            raise shape.error("metadata.name", "another shape has that name")
        labels = usual | {INSTANCE_TYPE: instance_type(shape) or shape.name} | shape.metadata.labels
        own = zone_of(labels)
        for zone in [own] if own else zones or known or [""]:
            if zone in zones or not zones:
                yield shape, labels, zone


def _from_cluster(
    nodes: Sequence[Node],
    like: Sequence[str],
    zones: Sequence[str],
    slices: Mapping[str, Sequence[ResourceSlice]],
    keys: Sequence[str],
) -> Iterator[tuple[Node, Labels, str]]:
    if unknown := set(like) - {node.name for node in nodes}:
        raise InputError(f"cannot copy the node {min(unknown)}: the input has no such node")
    personal, named = _personal_keys(nodes) - set(keys), set(like)
    nodes = [node for node in nodes if node.name in named or not is_virtual(node)]
    families: defaultdict[bytes, list[tuple[Node, Labels]]] = defaultdict(list)
    for node in nodes:
        labels = {k: v for k, v in node.metadata.labels.items() if k not in personal}
        families[_family(node, labels, slices.get(node.name, ()))].append((node, labels))
    workers = {node.name for node in nodes if not node.metadata.labels.keys() & CONTROL_PLANE_ROLES}
    wanted = named or workers or {node.name for node in nodes}
    for family in families.values():
        if any(node.name in wanted for node, _ in family):
            # Machines of one type differ by a little memory, so count on the least.
            family.sort(key=lambda pair: milli(pair[0].allocatable.get("memory", 0)))
            family.sort(key=lambda pair: pair[0].name not in named)
            by_zone = {zone_of(labels): (node, labels) for node, labels in reversed(family)}
            for zone in zones or sorted(by_zone):
                yield *by_zone.get(zone, family[0]), zone


def _personal_keys(nodes: Collection[Node]) -> set[str]:
    """The labels that name one machine, such as its ID."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for node in nodes:
        for key, value in node.metadata.labels.items():
            values[key].append(value)
    return {HOSTNAME} | {
        key
        for key, found in values.items()
        if len(set(found)) == len(found) > _MANY_VALUES
        and not (key.endswith("instance-type") or _PLACE.fullmatch(key))
    }


def _family(node: Node, labels: Labels, slices: Sequence[ResourceSlice]) -> bytes:
    """What nodes of one shape have in common, in whichever zone."""
    amounts = {name: f"{milli(amount):.1e}" for name, amount in node.allocatable.items()}
    shared = labels.items() - _place_of(labels).items()
    devices = sorted(
        (each.spec.driver, fingerprint(device.capacity), bool(device.taints))
        for each in slices
        for device in each.spec.devices
    )
    return fingerprint((sorted(shared), sorted(amounts.items()), node.spec, devices))


def _place_of(labels: Labels) -> Labels:
    return {key: value for key, value in labels.items() if _PLACE.fullmatch(key)}


def _moved(labels: Labels, zone: str, place: Labels | None) -> Labels:
    """`place` has the labels of a node in that zone, if there is one."""
    old = zone_of(labels)
    kept = {k: v for k, v in labels.items() if not k.endswith("zone-id")}
    renamed = {key: zone for key, value in _place_of(kept).items() if value == old}
    return kept | renamed | (place or {}) | {ZONE: zone}


def _free_name(stem: str, place: str, taken: set[str]) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", f"{stem}-{place[:20]}".lower()).strip("-")
    names = chain([name], (f"{name}-v{number}" for number in count(2)))
    free = next(each for each in names if each not in taken)
    taken.add(free)
    return free


def _template(model: Node, name: str, labels: Labels) -> Node:
    notes = model.metadata.annotations  # A plugin may read them.
    metadata = Metadata(name=name, labels=labels | {HOSTNAME: name}, annotations=notes)
    status = NodeStatus(
        capacity=model.status.capacity,
        allocatable=model.allocatable,
        declared_features=model.status.declared_features,
    )
    return Node("v1", "Node", metadata, spec=model.spec, status=status)
