"""The WorkloadKind, which tells where a custom kind has its pod templates and their counts."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from kuberth.admission.operators.paths import check_condition, check_path
from kuberth.admission.plain import written
from kuberth.objects.decode import convert
from kuberth.objects.meta import Count, Fields, GroupKind, Labels, Object

WORKLOAD_KIND = GroupKind("kuberth.io", "WorkloadKind")
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class _Strict(Fields, frozen=True, forbid_unknown_fields=True):
    """A misspelt field would change the number of pods, so it is an error."""


class Number(_Strict, frozen=True):
    """The number at `path`, or else `default`, kept between those at two paths, less `minus`."""

    path: str = ""
    default: Count = 1
    at_least: str = ""
    at_most: str = ""
    minus: Count = 0

    def __post_init__(self) -> None:
        _check_paths(path=self.path, atLeast=self.at_least, atMost=self.at_most)


class Setting(_Strict, frozen=True):
    """Sets `to` in the built-in workload to what is at `from`, or else to `value`, if either is."""

    to: str
    source: str = field(default="", name="from")
    value: Any = None
    when: str = ""

    def __post_init__(self) -> None:
        _check_paths(to=self.to, **{"from": self.source})
        _check_conditions(when=(self.when,) if self.when else ())
        if not self.to.startswith("spec."):
            raise ValueError("to: must be a path within spec")


class Part(_Strict, frozen=True):
    """How to derive the built-in workloads that make one sort of the object's pods."""

    kind: Literal["Deployment", "StatefulSet", "DaemonSet", "Job"] = "Deployment"
    each: str = ""
    """A list or mapping. The part is repeated for each item."""
    unless: tuple[str, ...] = ()
    copies: Number | None = None
    name: str = "{name}"
    template: str = ""
    replicas: tuple[Number, ...] = ()
    """Factors of the number of pods."""
    labels: Labels = {}
    """Those that the operator adds to the pods. They tell whose a stored pod is."""
    keeps_old_pods: tuple[str, ...] = ()
    """Conditions under which an update starts all new pods before it stops an old one."""
    set: tuple[Setting, ...] = ()
    gang_minimum: tuple[Number, ...] = ()
    """Factors of how many of its pods the gang needs, if not all."""
    outside_gang: bool = False

    def __post_init__(self) -> None:
        _check_paths(each=self.each, template=self.template)
        _check_conditions(unless=self.unless, keepsOldPods=self.keeps_old_pods)
        if self.keeps_old_pods and self.kind != "Deployment":
            raise ValueError("keepsOldPods: is only for a Deployment")
        _check_placeholders(name=[self.name], labels=list(self.labels.values()))
        if not (self.template or self.set):
            raise ValueError("template: is required")
        if self.replicas and self.kind == "DaemonSet":
            raise ValueError("replicas: a DaemonSet has one pod for each node")


class GangRule(_Strict, frozen=True):
    """The operator makes a PodGroup: always, or if any of the conditions in `when` holds."""

    when: tuple[str, ...] = ()
    min_member: str = ""
    """Where the gang's minimum is. If that is missing or 0, it is the sum of the parts'."""

    def __post_init__(self) -> None:
        _check_paths(minMember=self.min_member)
        _check_conditions(when=self.when)


class Description(_Strict, frozen=True):
    """A WorkloadKind's spec. Each list of conditions applies if any of them holds."""

    workloads: Annotated[tuple[Part, ...], Meta(min_length=1)]
    finished: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    """What bears on placement and is not modelled."""
    unknown_update: tuple[str, ...] = ()
    """The same, but only when a pod template changes."""
    workload_ref: str = ""
    """A reference to another object, which lends its `spec.template`."""
    generates: tuple[str, ...] = ()
    """`Kind/PREFIX` of the objects between it and its pods, for dumps that leave those out."""
    gang: GangRule | None = None

    def __post_init__(self) -> None:
        _check_paths(workloadRef=self.workload_ref)
        _check_placeholders(generates=list(self.generates))
        _check_conditions(
            finished=self.finished,
            suspended=self.suspended,
            unknown=self.unknown,
            unknownUpdate=self.unknown_update,
        )


class _WorkloadKind(Fields, frozen=True):
    spec: Description


def described_by(obj: Object) -> tuple[GroupKind, Description]:
    """Return the kind that a WorkloadKind is named after, and its spec, or raise InputError."""
    kind = GroupKind.parse(obj.name)
    if "." not in kind.group or not kind.kind[:1].isupper():
        raise obj.error("metadata.name", "must be a kind and its group, such as Widget.example.com")
    return kind, convert(written(obj), _WorkloadKind, obj.describe()).spec


def _check_paths(**paths: str) -> None:
    for name, path in paths.items():
        if path:
            check_path(name, path)


def _check_conditions(**lists: tuple[str, ...]) -> None:
    for name, conditions in lists.items():
        for condition in conditions:
            check_condition(name, condition)


def _check_placeholders(**lists: list[str]) -> None:
    for name, texts in lists.items():
        for path in PLACEHOLDER.findall(" ".join(texts)):
            check_path(name, path)
