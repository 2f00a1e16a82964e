"""Adds the built-in workloads that stand for operators' ones, and gives them the existing pods."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count

from msgspec.structs import replace

from kuberth.admission.controllers.context import REVISION, active
from kuberth.admission.controllers.replicas import replica_set_of
from kuberth.admission.intake import Intake
from kuberth.admission.operators.applying import at_home
from kuberth.admission.operators.descendants import Descendants, Family, pods_by_part, size_of
from kuberth.admission.operators.description import WORKLOAD_KIND, Description, described_by
from kuberth.admission.operators.gangs import operator_gang
from kuberth.admission.operators.kinds import built_in
from kuberth.admission.operators.marks import marked
from kuberth.admission.operators.paths import Scope
from kuberth.admission.operators.translation import NoTemplateError, StandIn, filled, stand_ins
from kuberth.admission.operators.undescribed import judged, makes_pods, may_make_pods
from kuberth.admission.plain import Plain, part, written
from kuberth.admission.restarts import restarts
from kuberth.admission.spelling import check_spelling
from kuberth.admission.templates import template_hash
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.gangs import QUEUE
from kuberth.objects.kinds import VIEWS
from kuberth.objects.lineage import Identity, identity, owner_of
from kuberth.objects.meta import GroupKind, Object, OwnerReference
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import Deployment, Workload


def run_operators(intake: Intake, warn: Warn) -> None:
    """Add the workloads that stand for the intake's custom ones, and mark those that are unknown.

    The added workloads own the pods that exist already, and those that a manifest changes have
    their earlier form in `intake.originals`. A fault in a manifest raises InputError.
    `apply_custom_workloads` comes first, and any autoscaling between the two.
    """
    if any(kind not in VIEWS and may_make_pods(kind) for kind in intake.world.kinds()):
        _Operators(intake, warn).run()


class _Operators:
    def __init__(self, intake: Intake, warn: Warn) -> None:
        self._intake, self._world, self._warn = intake, intake.world, warn
        self._given = dict(map(described_by, self._world.of_kind(WORKLOAD_KIND)))
        self._added: dict[Identity, list[Object]] = defaultdict(list)

    @cached_property
    def _descendants(self) -> Descendants:
        return Descendants(self._world)

    def run(self) -> None:
        # An owner comes first, since it may replace the workloads that it owns.
        for obj in sorted(self._custom(), key=lambda each: bool(owner_of(each))):
            if not self._world.find(*identity(obj)):
                continue
            original = self._intake.originals.get(identity(obj))
            if description := self._description(obj.group_kind):
                self._expand(original, obj, description)
            else:
                self._judge(original, obj, f"no WorkloadKind describes {obj.group_kind}")
        if self._added:
            self._intake.sequence = list(self._with_added(self._intake.sequence))

    def _description(self, kind: GroupKind) -> Description | None:
        return self._given.get(kind) or built_in(kind)

    def _custom(self) -> Iterator[Object]:
        for kind in self._world.kinds():
            if kind not in VIEWS and kind != WORKLOAD_KIND:
                found = self._world.of_kind(kind)
                yield from found if self._description(kind) else filter(makes_pods, found)

    def _with_added(self, sequence: list[Object]) -> Iterator[Object]:
        for obj in sequence:
            yield obj
            if type(obj) is Object:
                yield from self._added.pop(identity(obj), ())

    def _judge(self, original: Object | None, obj: Object, why: str) -> None:
        placed = at_home(obj)
        kept = judged(
            original, obj, why, lambda: self._descendants.of(placed, (), ()).pods, self._warn
        )
        self._world.remove(obj)
        self._world.add(kept)

    def _expand(self, original: Object | None, obj: Object, description: Description) -> None:
        data = written(obj)
        first = written(original) if original else None
        if description.workload_ref and (reference := Scope(data).get(description.workload_ref)):
            lender = self._referenced(obj, reference)
            if lender is None:
                if original or obj.is_new:
                    self._mark(obj, f"the input lacks its {description.workload_ref}")
                return
            earlier = self._intake.originals.get(identity(lender))
            if earlier and not original and not obj.is_new:
                original, first = obj, written(obj)
            _borrow(data, lender)
            if first and Scope(first).get(description.workload_ref):
                _borrow(first, earlier or lender)
        try:
            parts = _wanted(obj, data, description)
        except NoTemplateError as error:
            self._judge(original, obj, str(error))
            return
        except InputError as error:
            if original or obj.is_new:
                raise
            self._warn(f"{error}; no pod is added for it")
            return
        before = _earlier(original, first, description)
        scope = Scope(data)
        prefixes = [filled(each, scope, name=obj.name) for each in description.generates]
        family = self._descendants.of(obj, [*parts, *before], prefixes)
        is_changed = _differ(before, parts) if original else obj.is_new
        is_over = any(map(scope.holds, description.finished))
        rule = None if is_over else description.gang
        if found := operator_gang(self._world, obj, scope, rule, parts, family):
            stored = self._world.find(found.gang.kind, found.gang.name, obj.namespace)
            # A PodGroup that the dump lacks would also have what is not modelled.
            if original or obj.is_new or not (stored or _gaps(scope, description.unknown)):
                self._world.add(found.pod_group(stored, obj, scope, parts))
            parts, before = found.joined(parts), found.joined(before)
        if is_changed:
            self._mark_gaps(obj, scope, description, parts, before, family)
            self._replace(obj, parts, before, family)
            return
        # The pods are as before, but the manifest may ask something new of their placement.
        gaps = _gaps(scope, description.unknown)
        if first and gaps != _gaps(Scope(first), description.unknown):
            self._mark(obj, _not_modelled(gaps))
        if not any(map(scope.holds, (*description.finished, *description.suspended))):
            self._complete(obj, parts, family)

    def _referenced(self, obj: Object, reference: object) -> Object | None:
        named = convert(reference, OwnerReference, obj.describe())
        kind = named.group_kind if named.api_version else GroupKind("apps", named.kind)
        found = self._world.find(kind, named.name, obj.namespace)
        return found if isinstance(found, Workload) else None

    def _mark(self, obj: Object, reason: str) -> None:
        self._world.add(marked(obj, reason))
        if reason:
            self._warn(f"{obj.describe()}: {reason}")

    def _mark_gaps(
        self,
        obj: Object,
        scope: Scope,
        description: Description,
        parts: list[StandIn],
        before: list[StandIn],
        family: Family,
    ) -> None:
        gaps = _gaps(scope, description.unknown) if parts else []
        old, new = _meanings(before), _meanings(parts)
        rolls = any(old[key][0] != new[key][0] for key in old.keys() & new.keys())
        if rolls or (not before and not all(pod.is_new for pod in family.pods)):
            gaps += _gaps(scope, description.unknown_update)
        if [each.kind for each in parts] == ["Deployment"] and _is_in_mid_rollout(family.pods):
            gaps.append("a change before the last rollout has ended")
        self._mark(obj, _not_modelled(gaps))

    def _replace(
        self, obj: Object, parts: list[StandIn], before: list[StandIn], family: Family
    ) -> None:
        """Put the parts of a new or changed object in the place of the workloads that it has."""
        for child in filter(self._is_workload, family.others):
            self._world.remove(child)
        pods = pods_by_part(family.pods, [*before, *parts])
        earlier = {(each.kind, each.name): each for each in before}
        for each in parts:
            key = each.kind, each.name
            self._add(obj, each, earlier.pop(key, None), pods.get(key, []), is_stored=False)
        for pod in chain.from_iterable(pods.get(key, ()) for key in earlier):
            self._world.remove(pod)

    def _complete(self, obj: Object, parts: list[StandIn], family: Family) -> None:
        """Add the parts of an unchanged object that lack pods, unless its children make those."""
        children = {(c.kind, c.name) for c in family.others if self._is_workload(c)}
        pods = pods_by_part(family.pods, parts)
        if pods.get(None) or not children <= {(each.kind, each.name) for each in parts}:
            return
        for each in parts:
            own = pods.get(key := (each.kind, each.name), [])
            held = sum(not (pod.finished or pod.terminating) for pod in own)
            if key not in children and held < size_of(each):
                self._add(obj, each, None, own, is_stored=True)

    def _is_workload(self, obj: Object) -> bool:
        return isinstance(obj, Workload) or bool(self._description(obj.group_kind))

    def _add(
        self, obj: Object, new: StandIn, old: StandIn | None, pods: list[Pod], is_stored: bool
    ) -> None:
        """Add one part's workload, and make it the owner of `pods`."""
        names = chain([new.name], (f"{new.name}-{obj.kind.lower()}{n or ''}" for n in count()))
        name = next(n for n in names if not self._world.get(new.view, n, obj.namespace))
        uid = obj.metadata.uid if old or is_stored else ""
        workload = new.workload(obj, name, uid)
        self._world.add(workload)
        self._added[identity(obj)].append(workload)
        first = old.workload(obj, name, uid) if old else workload
        if old:
            self._intake.originals[identity(workload)] = first
        if not is_stored:
            check_spelling(workload, self._warn)
        owner: Object = workload
        if isinstance(first, Deployment) and pods:
            owner = replica_set = replica_set_of(first, template_hash(first))
            # Without the earlier template, each pod is compared with the new one instead.
            if old or is_stored:
                spec = replace(replica_set.spec, replicas=len(pods))
                self._world.add(replace(replica_set, spec=spec))
        owners = (OwnerReference(owner.api_version, owner.kind, owner.name, controller=True),)
        for pod in pods:
            self._world.add(replace(pod, metadata=replace(pod.metadata, owner_references=owners)))


def _wanted(obj: Object, data: Plain, description: Description) -> list[StandIn]:
    """Return the object's parts: none while it is suspended, unless it only waits for Kueue."""
    if any(map(Scope(data).holds, description.suspended)) and QUEUE not in obj.metadata.labels:
        return []
    return stand_ins(obj, data, description)


def _earlier(original: Object | None, data: Plain | None, about: Description) -> list[StandIn]:
    try:
        return _wanted(original, data, about) if original and data else []
    except InputError:
        return []  # The manifest may be the very fix.


def _borrow(data: Plain, lender: Object) -> None:
    lent = written(lender, "spec")
    own = {key: value for key, value in part(data, "spec").items() if value is not None}
    data["spec"] = {"selector": lent.get("selector")} | own | {"template": lent.get("template")}


def _meanings(parts: list[StandIn]) -> dict[tuple[str, str], tuple[str, Plain]]:
    return {(each.kind, each.name): each.meaning() for each in parts}


def _differ(before: list[StandIn], after: list[StandIn]) -> bool:
    earlier = {(each.kind, each.name): each.template for each in before}
    return _meanings(before) != _meanings(after) or any(
        restarts(earlier[each.kind, each.name], each.template) for each in after
    )


def _is_in_mid_rollout(pods: list[Pod]) -> bool:
    return len({(owner_of(pod), pod.metadata.labels.get(REVISION)) for pod in active(pods)}) > 1


def _not_modelled(gaps: list[str]) -> str:
    return f"not modelled: {', '.join(gaps)}" if gaps else ""


def _gaps(scope: Scope, conditions: Iterable[str]) -> list[str]:
    return [each for each in conditions if scope.holds(each)]
