"""The bindings that Karmada's controllers make of templates and policies."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from kuberth.framework.fleet.views import Patch, patched, view_of
from kuberth.karmada.amounts import request_of
from kuberth.karmada.binding import (
    Binding,
    BindingSpec,
    ObjectReference,
    SchedulePriority,
    WorkloadAffinityGroups,
)
from kuberth.karmada.matching import (
    CLUSTER_POLICY_NAME,
    POLICY_NAME,
    POLICY_NAMESPACE,
    PolicyIndex,
    claim_on,
    preemptor,
)
from kuberth.karmada.placement import GroupBy, WorkloadAffinity
from kuberth.karmada.policy import PropagationPolicy
from kuberth.karmada.settings import Gates
from kuberth.karmada.templates import (
    ReplicatedWorkload,
    ResourceTemplate,
    is_custom,
    replicas_of,
    requirements_of,
    templates_in,
)
from kuberth.karmada.triggers import OWNER_LABELS
from kuberth.objects.errors import Warn
from kuberth.objects.meta import GroupKind, Labels, Metadata, Object, Source
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.objects.policy import PriorityClass
from kuberth.objects.world import World

_MARKS = {
    "labels": OWNER_LABELS[:2],
    "annotations": (POLICY_NAMESPACE, POLICY_NAME, CLUSTER_POLICY_NAME),
}


class Detector:
    """Does offline what Karmada's resource detector does: makes and updates the bindings."""

    def __init__(
        self,
        world: World,
        policies: PolicyIndex,
        bindings: Iterable[Binding],
        gates: Gates,
        warn: Warn,
    ) -> None:
        self.bindings = {(each.namespace, each.name): each for each in bindings}
        self.templates = {each.binding_key: each for each in templates_in(world)}
        self._world = world
        self._policies = policies
        self._gates = gates
        self._warn = warn
        self._unread: dict[str, None] = {}

    def run(self) -> list[Binding]:
        """Bring `bindings` up to date, and return those that are new or changed."""
        changed = []
        for key, template in [*self.templates.items(), *self._absent()]:
            if binding := self._derive(template, self.bindings.get(key)):
                self.bindings[key] = binding
                changed.append(binding)
        if self._unread:
            self._warn(
                f"cannot read replicas from {', '.join(self._unread)}: each is placed as if it "
                "had none, which is wrong if Karmada has an interpreter for it"
            )
        return changed

    def _absent(self) -> Iterator[tuple[tuple[str, str], ResourceTemplate]]:
        """Yield stand-ins for templates that the input lacks, so their bindings follow policies."""
        for key, binding in self.bindings.items() if self._policies.by_claim else ():
            if key not in self.templates and claim_on(binding):
                of = binding.spec.resource
                yield key, ResourceTemplate(of.api_version, of.kind, of.namespace, of.name, None)

    def _derive(self, template: ResourceTemplate, old: Binding | None) -> Binding | None:
        """Return the template's binding if it is new or has changed, and otherwise None."""
        obj, policy = template.obj, self._policy(template, old)
        if (policy is None and old is None) or (obj and obj.metadata.deletion_timestamp):
            return None
        uid = obj.metadata.uid if obj else ""
        resource = ObjectReference(
            template.api_version, template.kind, template.name, template.namespace, uid
        )
        spec = own = old.spec if old else BindingSpec(resource)
        if isinstance(obj, ReplicatedWorkload):
            own = _sized(spec, obj)
        elif obj and not old and is_custom(obj):
            self._unread[str(obj.group_kind)] = None
        new = self._governed(own, policy, obj) if policy else own
        is_held = old and policy and claim_on(old) == (policy.namespace, policy.name)
        if policy and is_held and policy.spec.activation_preference and own == spec != new:
            self._warn(
                f"{policy.describe()}: is lazy, so it takes effect only when a workload changes; "
                "those whose replicas and requests are the same are left as they are"
            )
            return None
        if old and new == spec and (is_held or not policy):
            return None
        return _written(template, old, new, policy)

    def _policy(self, template: ResourceTemplate, old: Binding | None) -> PropagationPolicy | None:
        """Find the template's policy. One keeps what it has claimed for as long as it matches."""
        matching, obj = self._policies.matching(template), template.obj
        claim = (claim_on(old) if old else None) or (claim_on(obj) if obj else None)
        holder = self._policies.by_claim.get(claim) if claim else None
        if holder and any(holder is each for each in matching):
            usurper = preemptor(holder, matching) if self._gates.policy_preemption else None
            if not usurper and obj and matching[0].is_new and matching[0] is not holder:
                self._warn(
                    f"{matching[0].describe()}: does not get {obj.kind} {obj.key}, "
                    f"which {holder.kind} {holder.key} has claimed"
                )
            return usurper or holder
        if obj is None or (old and claim and not holder) or not matching:
            return None
        self._check_overrides(matching[0])
        return matching[0]

    def _check_overrides(self, policy: PropagationPolicy) -> None:
        kind = GroupKind("policy.karmada.io", policy.kind.replace("Propagation", "Override"))
        for name in policy.spec.dependent_overrides:
            if not any(self._world.find(kind, name, place) for place in (policy.namespace, "")):
                self._warn(
                    f"{policy.describe()}: Karmada applies it only once the {kind.kind} {name} "
                    "exists, which the input lacks"
                )

    def _governed(
        self, spec: BindingSpec, policy: PropagationPolicy, obj: Object | None
    ) -> BindingSpec:
        """Return the spec with the fields that come from the policy."""
        placement, name = policy.placement, policy.spec.scheduler_name or DEFAULT_SCHEDULER
        spec = replace(spec, placement=placement)
        if name != (spec.scheduler_name or DEFAULT_SCHEDULER):
            spec = replace(spec, scheduler_name=name)
        if not spec.resource.namespace:
            return spec
        if self._gates.workload_affinity and obj:
            wanted, labels = placement.workload_affinity or WorkloadAffinity(), obj.metadata.labels
            groups = WorkloadAffinityGroups(
                _group(wanted.affinity, labels), _group(wanted.anti_affinity, labels)
            )
            spec = replace(spec, workload_affinity_groups=groups)
        if self._gates.priority:
            spec = replace(spec, schedule_priority=self._priority(policy) or spec.schedule_priority)
        return spec

    def _priority(self, policy: PropagationPolicy) -> SchedulePriority | None:
        if (source := policy.spec.schedule_priority) is None:
            return SchedulePriority()
        found = self._world.get(PriorityClass, source.priority_class_name)
        if found and source.priority_class_source == "KubePriorityClass":
            return SchedulePriority(found.value)
        self._warn(
            f"{policy.describe()}: spec.schedulePriority: is ignored, as it names no "
            "KubePriorityClass of the input; without one, Karmada makes no binding"
        )
        return None


def _sized(spec: BindingSpec, obj: ReplicatedWorkload) -> BindingSpec:
    """Give the spec the workload's replicas and requests. Equal ones stay as Karmada wrote them."""
    old, new = spec.replica_requirements, requirements_of(obj)
    if old and new and request_of(old) == request_of(new):
        new = replace(old, node_claim=new.node_claim)
    return replace(spec, replicas=replicas_of(obj), replica_requirements=new)


def _group(by: GroupBy | None, labels: Labels) -> str:
    key = by.group_by_label_key if by else None
    return f"{key}={labels[key]}" if key in labels else ""


def _written(
    template: ResourceTemplate,
    old: Binding | None,
    spec: BindingSpec,
    policy: PropagationPolicy | None,
) -> Binding:
    marks = _marks(policy) if policy else {}
    if old is None:
        assert template.obj is not None
        namespace, name = template.binding_key
        kind = "ResourceBinding" if namespace else "ClusterResourceBinding"
        metadata = Metadata(name=name, namespace=namespace, **marks)
        made = Binding("work.karmada.io/v1alpha2", kind, metadata, spec=spec)
        source = Source(template.obj.source.where, Raw(msgspec.json.encode(made)))
        return replace(made, source=source)
    meta = {part: dict.fromkeys(_MARKS[part]) | marks[part] for part in marks}
    before, fields = msgspec.to_builtins(old.spec), msgspec.to_builtins(spec)
    changed = [key for key in before | fields if before.get(key) != fields.get(key)]
    if changed and old.metadata.generation:
        meta["generation"] = old.metadata.generation + 1
    # A merge patch alone would keep what the new value of a field lacks.
    cleared, changes = dict.fromkeys(changed), {key: fields.get(key) for key in changed}
    return view_of(patched(old, {"spec": cleared}, {"metadata": meta, "spec": changes}), Binding)


def _marks(policy: PropagationPolicy) -> Patch:
    """The labels and annotations by which a binding names its policy."""
    label = OWNER_LABELS[0 if policy.namespace else 1]
    names = {POLICY_NAMESPACE: policy.namespace, POLICY_NAME: policy.name}
    return {
        "labels": {label: policy.metadata.labels.get(label) or policy.name[:63].rstrip("-.")},
        "annotations": names if policy.namespace else {CLUSTER_POLICY_NAME: policy.name},
    }
