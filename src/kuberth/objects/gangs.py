"""The ways in which people write a gang, all read into `Gang` and `GangSpec`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from kuberth.objects.decode import convert, plain
from kuberth.objects.meta import Count, Fields, GroupKind, Metadata, Name, Object
from kuberth.objects.pod import Pod, PodSpec

POD_GROUP = GroupKind("scheduling.x-k8s.io", "PodGroup")
NATIVE_GROUP = GroupKind("scheduling.k8s.io", "PodGroup")
WORKLOAD = GroupKind("scheduling.k8s.io", "Workload")
VOLCANO_GROUP = GroupKind("scheduling.volcano.sh", "PodGroup")
GROUP_KINDS = POD_GROUP, NATIVE_GROUP, WORKLOAD, VOLCANO_GROUP
POD_SET = GroupKind("kueue.x-k8s.io", "pod set")
"""Stands for the kind of a Kueue gang, which no object describes."""

POD_GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
QUEUE = "kueue.x-k8s.io/queue-name"
REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"
PREFERRED_TOPOLOGY = "kueue.x-k8s.io/podset-preferred-topology"
_KUEUE_GROUP, _KUEUE_SIZE = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"
VOLCANO_NAMES = "scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name"
_NOT_MODELLED = (
    "kueue.x-k8s.io/podset-group-name",
    "kueue.x-k8s.io/podset-slice-required-topology",
    "kueue.x-k8s.io/podset-slice-required-topology-constraints",
)
TASK = "volcano.sh/task-spec"
GANG_ANNOTATIONS = (
    REQUIRED_TOPOLOGY,
    PREFERRED_TOPOLOGY,
    _KUEUE_SIZE,
    TASK,
    *VOLCANO_NAMES,
    *_NOT_MODELLED,
)
_POD_SETS = {
    "jobset.sigs.k8s.io/jobset-name": ("jobset.sigs.k8s.io/replicatedjob-name",),
    "training.kubeflow.org/job-name": (
        "training.kubeflow.org/replica-type",
        "training.kubeflow.org/job-role",
    ),
    "ray.io/cluster": ("ray.io/group", "ray.io/node-type"),
}
"""The label with which an operator names its workload, and those that may name the pod set."""


class Gang(NamedTuple):
    """Identifies a gang by the object that describes it."""

    namespace: str
    name: str
    kind: GroupKind = POD_GROUP
    part: str = ""
    """One of a Workload's `podGroups`, or what sets a pod set apart from others of its name."""
    replica: str = ""
    """The `podGroupReplicaKey`."""
    size: int = 0
    """For a pod set: how many pods it starts with, if they say so."""

    @property
    def whole_object(self) -> "Gang":
        """What all the gangs of one object have in common."""
        return Gang(self.namespace, self.name, self.kind)

    def __str__(self) -> str:
        return "/".join(filter(None, (self.namespace, self.name, self.part, self.replica)))


class GangSpec(NamedTuple):
    """What an object asks for a gang."""

    min_member: int
    topology_keys: tuple[str, ...] = ()
    """The node labels in which all of its pods' nodes must agree."""
    unmodelled: tuple[str, ...] = ()
    tasks: tuple[tuple[str, int], ...] = ()
    """How many of the `min_member` pods must be of each task. See `task_of`."""


def task_of(meta: Metadata) -> str:
    """The task of a Volcano job that a pod is in, or ""."""
    return meta.annotations.get(TASK) or meta.labels.get(TASK, "")


def gang_of(meta: Metadata, spec: PodSpec) -> tuple[Gang | None, tuple[str, ...]]:
    """The gang that a pod is in, and whatever it says about gangs that is not modelled."""
    namespace, labels, notes = meta.namespace, meta.labels, meta.annotations
    gangs, unmodelled = list[Gang](), list[str]()
    if (written := spec.scheduling_group) is not None:
        if names := _strings(written, "podGroupName"):
            gangs.append(Gang(namespace, names[0], NATIVE_GROUP))
        else:
            unmodelled.append("the field spec.schedulingGroup, other than with a podGroupName")
    if (written := spec.workload_ref) is not None:
        if names := _strings(written, "name", "podGroup", "podGroupReplicaKey"):
            gangs.append(Gang(namespace, names[0], WORKLOAD, names[1], names[2]))
        else:
            unmodelled.append("the field spec.workloadRef, other than with a name and a podGroup")
    if name := labels.get(POD_GROUP_LABEL):
        gangs.append(Gang(namespace, name))
    if notes:
        if name := notes.get(VOLCANO_NAMES[0]) or notes.get(VOLCANO_NAMES[1]):
            gangs.append(Gang(namespace, name, VOLCANO_GROUP))
        unmodelled += [f"the annotation {key}" for key in _NOT_MODELLED if key in notes]
        has_topology = notes.get(REQUIRED_TOPOLOGY) or notes.get(PREFERRED_TOPOLOGY)
        if not gangs and (has_topology or _KUEUE_SIZE in notes):
            if pod_set := _pod_set(meta):
                gangs.append(pod_set)
            elif has_topology:
                unmodelled.append("Kueue's topology for a pod that is in no Job and no pod group")
    if len(gangs) > 1:
        unmodelled.append("a pod that is in several gangs")
    return gangs[0] if gangs else None, tuple(unmodelled)


def in_gang_named(pod: Pod, gang: Gang, name: str) -> Pod:
    """A pod of `gang`, as it would be written for a gang of the same form with another name."""
    meta, spec = pod.metadata, pod.spec

    def renamed(written: Mapping[str, Any], *keys: str) -> dict[str, Any]:
        return {k: name if k in keys and v == gang.name else v for k, v in written.items()}

    if gang.kind == NATIVE_GROUP:
        spec = replace(spec, scheduling_group={"podGroupName": name})
    elif gang.kind == WORKLOAD:
        spec = replace(spec, workload_ref=renamed(spec.workload_ref or {}, "name"))
    elif gang.kind == VOLCANO_GROUP:
        meta = replace(meta, annotations=renamed(meta.annotations, *VOLCANO_NAMES))
    elif gang.kind == POD_GROUP:
        meta = replace(meta, labels=renamed(meta.labels, POD_GROUP_LABEL))
    else:
        owners = (replace(o, name=name) if o.kind == "Job" else o for o in meta.owner_references)
        labels = renamed(meta.labels, _KUEUE_GROUP, *_POD_SETS)
        meta = replace(meta, labels=labels, owner_references=tuple(owners))
    return replace(pod, metadata=meta, spec=spec)


def _strings(written: dict[str, str | None], *keys: str) -> list[str] | None:
    """The keys' values, unless there are other keys, or one of the first two is missing."""
    values = [written.get(key) or "" for key in keys]
    return values if written.keys() <= set(keys) and all(values[:2]) else None


def _pod_set(meta: Metadata) -> Gang | None:
    namespace, labels = meta.namespace, meta.labels
    if name := labels.get(_KUEUE_GROUP):
        size = meta.annotations.get(_KUEUE_SIZE, "")
        is_number = size.isdecimal() and len(size) < 10
        return Gang(namespace, name, POD_SET, size=int(size)) if is_number else None
    for key, parts in _POD_SETS.items():
        if name := labels.get(key):
            return Gang(namespace, name, POD_SET, next(filter(None, map(labels.get, parts)), ""))
    jobs = (owner.name for owner in meta.owner_references if owner.kind == "Job")
    return next((Gang(namespace, name, POD_SET) for name in jobs), None)


class _MinCount(Fields, frozen=True):
    min_count: Annotated[int, Meta(ge=1, lt=2**31)]


class _Policy(Fields, frozen=True):
    basic: dict[str, Any] | None = None
    gang: _MinCount | None = None

    def __post_init__(self) -> None:
        if (self.basic is None) == (self.gang is None):
            raise ValueError("needs exactly one of basic and gang")

    @property
    def min_member(self) -> int:
        return self.gang.min_count if self.gang else 1


class _Level(Fields, frozen=True):
    key: Name


class _Constraints(Fields, frozen=True):
    topology: tuple[_Level, ...] = ()


class _NativeSpec(Fields, frozen=True):
    scheduling_policy: _Policy
    scheduling_constraints: _Constraints = _Constraints()


class _Native(Fields, frozen=True):
    spec: _NativeSpec


class _Part(Fields, frozen=True):
    name: Name
    policy: _Policy


class _WorkloadSpec(Fields, frozen=True):
    pod_groups: tuple[_Part, ...] = ()


class _Workload(Fields, frozen=True):
    spec: _WorkloadSpec = _WorkloadSpec()


class _MinMember(Fields, frozen=True):
    min_member: Count = 1
    min_task_member: dict[str, Count] = {}


class _PodGroup(Fields, frozen=True):
    spec: _MinMember = _MinMember()


# The fields of each spec that are modelled or idle. None stands for all that is below a field.
_POLICY = {"basic": {}, "gang": {"minCount": None}}
_KNOWN: dict[GroupKind, Any] = {
    POD_GROUP: None,
    VOLCANO_GROUP: dict.fromkeys(
        ["minMember", "minTaskMember", "minResources", "queue", "priorityClassName"]
    ),
    WORKLOAD: {"controllerRef": None, "podGroups": {"name": None, "policy": _POLICY}},
    NATIVE_GROUP: {
        "podGroupTemplateRef": None,
        "disruptionMode": None,
        "schedulingPolicy": _POLICY,
        "schedulingConstraints": {"topology": {"key": None}},
    },
}


def gang_specs(obj: Object) -> dict[str, GangSpec]:
    """Read an object of `GROUP_KINDS`, by `Gang.part`. It raises InputError if that is invalid."""
    where, kind = obj.describe(), obj.group_kind
    written = plain(obj.source.raw, where)
    paths = _other_fields(written.get("spec"), _KNOWN[kind], "spec")
    others = tuple(f"the field {path} of the {obj.kind} {obj.key}" for path in paths)
    if kind == WORKLOAD:
        parts = convert(written, _Workload, where).spec.pod_groups
        return {each.name: GangSpec(each.policy.min_member, (), others) for each in parts}
    if kind == NATIVE_GROUP:
        spec = convert(written, _Native, where).spec
        keys = tuple(level.key for level in spec.scheduling_constraints.topology)
        return {"": GangSpec(spec.scheduling_policy.min_member, keys, others)}
    least = convert(written, _PodGroup, where).spec
    # Volcano goes by `minMember` alone if the tasks' minimums come to more.
    by_task = kind == VOLCANO_GROUP and sum(least.min_task_member.values()) <= least.min_member
    tasks = tuple((task, n) for task, n in sorted(least.min_task_member.items()) if n and by_task)
    return {"": GangSpec(least.min_member, (), others, tasks)}


def _other_fields(written: object, known: dict[str, Any] | None, path: str) -> Iterator[str]:
    if known is not None and isinstance(written, list):
        for each in written:
            yield from _other_fields(each, known, path)
    elif known is not None and isinstance(written, dict):
        for key, value in written.items():
            if key in known:
                yield from _other_fields(value, known[key], f"{path}.{key}")
            elif value:
                yield f"{path}.{key[:100]}"
