"""Derives the built-in workloads that stand for a described object."""

from collections.abc import Iterator
from copy import deepcopy
from math import prod
from typing import Any, NamedTuple

from msgspec.structs import replace

from kuberth.admission.operators.description import PLACEHOLDER, Description, Number, Part
from kuberth.admission.operators.marks import KEEPS_OLD_PODS, STANDS_FOR
from kuberth.admission.operators.paths import Scope, put
from kuberth.admission.plain import Plain, controlled_by, generate, part
from kuberth.admission.templates import digest
from kuberth.admission.validation import validate_pod_spec
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Count, Labels, Object
from kuberth.objects.workloads import DaemonSet, Deployment, Job, PodTemplate, StatefulSet

_MOST_COPIES = 10_000
_VIEWS = {view.GROUP_KIND.kind: view for view in (Deployment, StatefulSet, DaemonSet, Job)}

BuiltIn = Deployment | StatefulSet | DaemonSet | Job


class NoTemplateError(InputError):
    """The object has no pod template where its kind's description expects one."""


class StandIn(NamedTuple):
    """One built-in workload, as plain data, that makes some of a custom object's pods."""

    kind: str
    name: str
    spec: Plain
    labels: Labels
    """Those that the operator adds to the template's."""
    template: Plain
    """The pod template without those labels."""
    keeps_old_pods: bool
    gang_minimum: int | None
    """How many of its pods the object's gang needs. None if they would be in no gang."""

    @property
    def view(self) -> type[BuiltIn]:
        return _VIEWS[self.kind]

    def meaning(self) -> tuple[str, Plain]:
        """Return what is equal for two forms of the workload that make the same pods."""
        counts = ("replicas", "parallelism", "completions", "ordinals")
        return digest(self.template), {key: self.spec.get(key) for key in counts}

    def workload(self, owner: Object, name: str, uid: str) -> BuiltIn:
        """Return the workload's view, under this name. It counts as stored if it has a uid."""
        notes = {STANDS_FOR: str(owner.group_kind)}
        notes |= {KEEPS_OLD_PODS: "true"} if self.keeps_old_pods else {}
        meta = {"labels": owner.metadata.labels, "annotations": notes}
        content, owners = {"metadata": meta, "spec": self.spec}, controlled_by(owner)
        made = generate(self.view, owner, content, name=name, uid=uid, ownerReferences=owners)
        assert isinstance(made, BuiltIn)
        return replace(made, source=replace(made.source, generated=False))


def stand_ins(obj: Object, data: Plain, description: Description) -> list[StandIn]:
    """Return the workloads for the object, whose content is `data`, or raise InputError."""
    lists = [rule.each or rule.template for rule in description.workloads]
    if all(path and Scope(data).get(path) is None for path in lists):
        raise NoTemplateError(f"it has no {lists[0]}")
    found: dict[tuple[str, str], StandIn] = {}
    for rule in description.workloads:
        for key, scope in _items(obj, data, rule):
            if not any(map(scope.holds, rule.unless)):
                for each in _derive(obj, rule, scope, key):
                    if found.setdefault((each.kind, each.name), each) is not each:
                        raise InputError(f"{obj.describe()}: has two parts named {each.name}")
    return list(found.values())


def filled(text: str, scope: Scope, **words: str) -> str:
    """Replace each `{word}` or `{path}`. A path without a value gives the item's `key`."""
    return PLACEHOLDER.sub(
        lambda found: words.get(found[1]) or str(scope.get(found[1]) or words.get("key", "")), text
    )


def _items(obj: Object, data: Plain, rule: Part) -> Iterator[tuple[str, Scope]]:
    if not rule.each:
        yield "", Scope(data)
        return
    listed = Scope(data).get(rule.each) or []
    if not isinstance(listed, dict | list):
        raise obj.error(rule.each, "expected a list or a mapping")
    for key, item in listed.items() if isinstance(listed, dict) else enumerate(listed):
        if item is not None:
            yield str(key).lower(), Scope(data, item, f"{rule.each}[{key}]")


def _derive(obj: Object, rule: Part, scope: Scope, key: str) -> Iterator[StandIn]:
    copies = number_at(obj, rule.copies, scope) if rule.copies else 1
    if rule.copies and copies > _MOST_COPIES:
        raise obj.error(scope.absolute(rule.copies.path), f"the limit is {_MOST_COPIES:,}")
    count = prod(number_at(obj, each, scope) for each in rule.replicas)
    if not count and not (rule.template and scope.get(rule.template)):
        return  # A role without pods may be left out.
    spec = _spec(obj, rule, scope, count)
    template, keeps_old = spec["template"], any(map(scope.holds, rule.keeps_old_pods))
    if keeps_old:
        spec["strategy"] = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}
    least = prod(number_at(obj, each, scope) for each in rule.gang_minimum)
    minimum = None if rule.outside_gang else least if rule.gang_minimum else count
    for index in range(copies):
        words = {"name": obj.name, "key": key, "index": str(index)}
        name = filled(rule.name, scope, **words)
        if rule.each and "{" not in rule.name.replace("{name}", ""):
            name = f"{name}-{key}"
        if rule.copies and "{index}" not in rule.name:
            name = f"{name}-{index}"
        added = {label: filled(text, scope, **words) for label, text in rule.labels.items()}
        # A selector must select something.
        labels = part(template, "metadata", "labels") | added or {STANDS_FOR: name}
        whole = template | {"metadata": part(template, "metadata") | {"labels": labels}}
        selector = {} if rule.kind == "Job" else {"selector": {"matchLabels": labels}}
        own = selector | spec | {"template": whole}
        yield StandIn(rule.kind, name, own, added, template, keeps_old, minimum)


def _spec(obj: Object, rule: Part, scope: Scope, count: int) -> Plain:
    """Return the built-in workload's spec. A fault is reported at its place in `obj`."""
    fields = {"Job": ("parallelism", "completions"), "DaemonSet": ()}.get(rule.kind, ("replicas",))
    spec: Plain = dict.fromkeys(fields, count)
    where = rule.template
    spec["template"] = deepcopy(scope.get(where)) if where else None
    for each in rule.set:
        value: Any = scope.get(each.source) if each.source else None
        if value is not None and each.to == "spec.template":
            where = each.source
        value = each.value if value is None else value
        if value is not None and (not each.when or scope.holds(each.when)):
            put({"spec": spec}, each.to, deepcopy(value))
    where = scope.absolute(where or "spec.template")
    if not spec["template"]:
        raise NoTemplateError(f"it has no {where}")
    template = convert(spec["template"], PodTemplate, f"{obj.describe()}: {where}")
    # The controllers validate it again, and give the warnings.
    validate_pod_spec(obj, template.spec, f"{where}.spec", lambda _: None)
    return spec


def number_at(obj: Object, number: Number, scope: Scope) -> int:
    """Return the number's value in the object, or raise InputError."""

    def at(path: str, default: int) -> int:
        if not path or (value := scope.get(path)) is None:
            return default
        return convert(value, Count, f"{obj.describe()}: {scope.absolute(path)}")

    value = at(number.path, number.default)
    value = min(max(value, at(number.at_least, 0)), at(number.at_most, 2**31))
    return max(value - number.minus, 0)
