"""The PodGroup that an operator makes for a workload, and how the workload's pods name it."""

from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

from kuberth.admission.operators.descendants import Family
from kuberth.admission.operators.description import GangRule, Number
from kuberth.admission.operators.paths import Scope
from kuberth.admission.operators.translation import StandIn, number_at
from kuberth.admission.plain import Plain, controlled_by, part, written
from kuberth.objects.decode import convert, from_manifest
from kuberth.objects.gangs import (
    POD_GROUP,
    POD_GROUP_LABEL,
    POD_SET,
    TASK,
    VOLCANO_GROUP,
    VOLCANO_NAMES,
    Gang,
    gang_of,
)
from kuberth.objects.meta import Object
from kuberth.objects.workloads import PodTemplate
from kuberth.objects.world import World

_VERSIONS = {VOLCANO_GROUP: "v1beta1", POD_GROUP: "v1alpha1"}


class OperatorGang(NamedTuple):
    """The gang of one custom object."""

    gang: Gang
    rule: GangRule

    def joined(self, parts: Sequence[StandIn]) -> list[StandIn]:
        """Return the parts, with the gang's name in the templates of those that belong to it."""
        is_label = self.gang.kind == POD_GROUP
        field, key = ("labels", POD_GROUP_LABEL) if is_label else ("annotations", VOLCANO_NAMES[0])

        def named(each: StandIn) -> StandIn:
            template, meta = each.spec["template"], part(each.spec, "template", "metadata")
            meta = meta | {field: part(meta, field) | {key: self.gang.name}}
            return each._replace(spec=each.spec | {"template": template | {"metadata": meta}})

        return [each if each.gang_minimum is None else named(each) for each in parts]

    def pod_group(
        self, stored: Object | None, owner: Object, scope: Scope, parts: Sequence[StandIn]
    ) -> Object:
        """Return the PodGroup for these parts. It keeps the other fields of a stored one."""
        least = number_at(owner, Number(self.rule.min_member, default=0), scope)
        spec: Plain = {"minMember": least or sum(each.gang_minimum or 0 for each in parts)}
        if tasks := {e.labels[TASK]: e.gang_minimum or 0 for e in parts if TASK in e.labels}:
            spec["minTaskMember"] = tasks
        namespace, name, kind = self.gang[:3]
        meta = {"name": name, "namespace": namespace, "ownerReferences": controlled_by(owner)}
        head = {"apiVersion": f"{kind.group}/{_VERSIONS[kind]}", "kind": kind.kind}
        data = written(stored) if stored else head | {"metadata": meta}
        return from_manifest(data | {"spec": part(data, "spec") | spec}, owner.source.where)


def operator_gang(
    world: World,
    obj: Object,
    scope: Scope,
    rule: GangRule | None,
    parts: Sequence[StandIn],
    family: Family,
) -> OperatorGang | None:
    """Return the gang that the object's operator makes, or None if it makes none.

    The object's pods and PodGroup tell, if it has any. A template that names a gang keeps it.
    """
    if rule is None or not parts or any(map(_names_a_gang, parts)):
        return None
    pods = [pod for pod in family.pods if not (pod.finished or pod.terminating)]
    known = chain(
        (gang_of(pod.metadata, pod.spec)[0] for pod in pods),
        (Gang(each.namespace, each.name, each.group_kind) for each in family.others),
    )
    if gang := next((each for each in known if each and each.kind in _VERSIONS), None):
        return OperatorGang(gang, rule)
    if pods or (rule.when and not any(map(scope.holds, rule.when))):
        return None
    names = chain([obj.name], (f"{obj.name}-{obj.kind.lower()}{n or ''}" for n in count()))
    name = next(n for n in names if not world.find(VOLCANO_GROUP, n, obj.namespace))
    return OperatorGang(Gang(obj.namespace, name, VOLCANO_GROUP), rule)


def _names_a_gang(stand_in: StandIn) -> bool:
    template = convert(stand_in.template, PodTemplate, stand_in.name)
    gang = gang_of(template.metadata, template.spec)[0]
    return gang is not None and gang.kind != POD_SET
