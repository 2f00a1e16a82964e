"""Copies of a whole gang. Each has a name of its own, and so chooses its own topology domain."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.gangs import POD_SET, Gang, in_gang_named
from kuberth.objects.pod import Pod
from kuberth.objects.selectors import LabelSelector, selector_of
from kuberth.objects.world import World
from kuberth.planning.members import Member
from kuberth.planning.templates import Template
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.scheduler import Scheduler

_Renames = Mapping[tuple[str, str], str]
"""The new value for each label, given as its key and its value."""


def with_whole_gangs(scheduler: Scheduler, found: Sequence[Template], warn: Warn) -> list[Template]:
    """The templates, with those of a gang marked as such and given enough replicas to start it.

    A gang that needs one pod and has no topology asks nothing of a copy, and is not marked.
    """
    templates, gangs = list(found), scheduler.gangs
    pods = [scheduler.cache.pod_info(each.member.copy(0)) for each in templates]
    by_gang = defaultdict[Gang, list[int]](list)
    for index, pod in enumerate(pods):
        if why := gangs.unknown_key(pod.signature, scheduler.cache.nodes.labels):
            raise InputError(f"{templates[index].origin.describe()}: {why}")
        if pod.signature.gang:
            by_gang[pod.signature.gang].append(index)
    for gang, indexes in by_gang.items():
        least = gang.size if gang.kind == POD_SET else gangs.min_member(gang)
        if least == 0 and gang.kind == POD_SET and isinstance(templates[indexes[0]].origin, Pod):
            # One pod does not tell how many its Job has.
            least = gangs.running(gang) + sum(p.signature.gang == gang for p in scheduler.pending)
        is_loose = gang.kind != POD_SET and least is not None and least <= 1
        if is_loose and not Domains(scheduler, gang, [pods[n] for n in indexes], 1).keys:
            continue
        replicas = {n: templates[n].member.replicas for n in indexes}
        most = max(indexes, key=lambda n: replicas[n])
        if (short := max(least or 0, 1) - sum(replicas.values())) > 0:
            replicas[most] += short
            if indexes[1:] or not isinstance(templates[most].origin, Pod):
                more = f"{short} more of {templates[most].origin.name}"
                warn(
                    f"the templates have too few pods for the gang {gang}, so each copy has {more}"
                )
        for n in indexes:
            member = dataclasses.replace(templates[n].member, replicas=replicas[n], gang=gang)
            templates[n] = dataclasses.replace(templates[n], member=member)
    return templates


def each_alone(templates: Sequence[Template]) -> list[list[Template]]:
    """The sets to count apart: the templates of each gang, and one pod of each other template."""
    sets = defaultdict[Gang | int, list[Template]](list)
    for index, each in enumerate(templates):
        if not each.member.gang:
            one = dataclasses.replace(each.member, replicas=1)
            sets[index].append(dataclasses.replace(each, member=one))
        elif each.member.replicas:
            sets[each.member.gang].append(each)
    return list(sets.values())


class GangCopier:
    """Makes the members of one set after another. It is false if none is in a gang."""

    def __init__(self, world: World, members: Sequence[Member]) -> None:
        self._world, self._members = world, members
        self._objects = list({each.gang.whole_object: None for each in members if each.gang})
        self._numbers = count(1)
        # Pods of an earlier saved copy may be there, whose gangs the new ones must not join.
        pods = world.all(Pod) if self._objects else ()
        owners = (owner.name for pod in pods for owner in pod.metadata.owner_references)
        values = (value for pod in pods for value in pod.metadata.labels.values())
        found = (name.partition("-copy-")[2] for name in (*owners, *values) if "-copy-" in name)
        self._taken = {each.partition("-")[0] for each in found}

    def __bool__(self) -> bool:
        return bool(self._objects)

    def next_set(self) -> list[Member]:
        """Add new PodGroups to the world, and return the members as they are in those."""
        world = self._world
        number = next(
            n
            for n in self._numbers
            if str(n) not in self._taken
            and not any(world.find(g.kind, _copy(g.name, n), g.namespace) for g in self._objects)
        )
        for gang in self._objects:
            if group := world.find(gang.kind, gang.name, gang.namespace):
                meta = replace(group.metadata, name=_copy(gang.name, number), uid="")
                world.add(replace(group, metadata=replace(meta, owner_references=())))
        renames = {label: _copy(label[1], number) for label in self._own_labels()}
        return [_renamed(each, number, renames) for each in self._members]

    def _own_labels(self) -> set[tuple[str, str]]:
        """The labels by which a gang's pods require each other, or which name the gang."""
        found = set[tuple[str, str]]()
        for member in (each for each in self._members if each.gang):
            assert member.gang
            labels = member.pod.metadata.labels
            named = in_gang_named(member.pod, member.gang, "").metadata.labels
            found |= labels.items() - named.items()
            fellows = [m.pod.metadata.labels for m in self._members if m.gang == member.gang]
            for term in member.pod.spec.affinity.pod_affinity.required:
                selector = selector_of(term.label_selector)
                keys = {each.key for each in selector.requirements if each.operator == "In"}
                for its in filter(selector.matches, fellows):
                    found |= {(k, its[k]) for k in keys.union(term.match_label_keys) if k in its}
        return found


def _copy(name: str, number: int) -> str:
    return f"{name}-copy-{number}"


def _renamed(member: Member, number: int, renames: _Renames) -> Member:
    pod, gang = member.pod, member.gang
    if gang:
        name = _copy(gang.name, number)
        pod, gang = in_gang_named(pod, gang, name), gang._replace(name=name)
        labels = {k: renames.get((k, v), v) for k, v in pod.metadata.labels.items()}
        pod = replace(pod, metadata=replace(pod.metadata, labels=labels))
    affinity, spreads = _reselected(
        (pod.spec.affinity, pod.spec.topology_spread_constraints), renames
    )
    spec = replace(pod.spec, affinity=affinity, topology_spread_constraints=spreads)
    return dataclasses.replace(member, pod=replace(pod, spec=spec), gang=gang)


def _reselected(part: Any, renames: _Renames) -> Any:
    """A part of a pod's spec, with the new values in each label selector that it has."""
    if not renames:
        return part
    if isinstance(part, LabelSelector):
        labels = {k: renames.get((k, v), v) for k, v in part.match_labels.items()}
        expressions = tuple(
            replace(each, values=tuple(renames.get((each.key, v), v) for v in each.values))
            for each in part.match_expressions
        )
        return LabelSelector(labels, expressions)
    if isinstance(part, Struct):
        return replace(part, **{k: _reselected(v, renames) for k, v in asdict(part).items()})
    return tuple(_reselected(each, renames) for each in part) if isinstance(part, tuple) else part
