"""Models ResourceQuotas: what is in use, and what they refuse."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from copy import copy
from typing import Literal, get_args

from kuberth.admission.binding import default_class
from kuberth.admission.charges import (
    Charge,
    claim_charge,
    device_charge,
    object_charge,
    pod_charge,
    scope_value,
    unstated,
)
from kuberth.admission.plain import written
from kuberth.admission.refusals import Excess, Refusal, forbidden, quantity
from kuberth.objects.decode import convert, from_manifest
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import Fields, Object
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.policy import ResourceQuota
from kuberth.objects.quantity import ResourceList, check_amounts, milli
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World

RESOURCE_QUOTA = "ResourceQuota"
COUNTED: tuple[type[Object], ...] = (*get_args(Workload), PersistentVolumeClaim, ResourceClaim, Pod)
"""The kinds that are charged."""

_ScopeName = Literal[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
]


class _Scope(Fields, frozen=True):
    scope_name: _ScopeName
    operator: Literal["Exists", "DoesNotExist", "In", "NotIn"] = "Exists"
    values: tuple[str, ...] = ()

    def holds(self, obj: Object) -> bool:
        value = scope_value(obj, self.scope_name)
        if not isinstance(value, str):
            return bool(value)
        named = bool(value) and (
            self.operator in ("Exists", "DoesNotExist") or value in self.values
        )
        return named == (self.operator in ("Exists", "In"))


class _ScopeSelector(Fields, frozen=True):
    match_expressions: tuple[_Scope, ...] = ()


class _QuotaSpec(Fields, frozen=True):
    hard: ResourceList = {}
    scopes: tuple[_ScopeName, ...] = ()
    scope_selector: _ScopeSelector = _ScopeSelector()

    def __post_init__(self) -> None:
        check_amounts("hard", self.hard)


class _Status(Fields, frozen=True):
    hard: ResourceList = {}
    used: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("hard", self.hard)
        check_amounts("used", self.used)


class _Written(Fields, frozen=True):
    spec: _QuotaSpec = _QuotaSpec()
    status: _Status = _Status()


class Quota:
    """One ResourceQuota, with amounts in thousandths. A faulty one raises InputError."""

    def __init__(self, obj: ResourceQuota) -> None:
        read = convert(written(obj), _Written, obj.describe())
        self.object = obj
        self.hard = {key: milli(q) for key, q in (read.spec.hard or read.status.hard).items()}
        self.reported = {key: milli(q) for key, q in read.status.used.items()}
        self.scopes = [*map(_Scope, read.spec.scopes), *read.spec.scope_selector.match_expressions]

    def covers(self, obj: Object) -> bool:
        """Return whether an object of the quota's namespace is in all its scopes."""
        return not self.scopes or all(scope.holds(obj) for scope in self.scopes)

    def reports(self, obj: Object) -> bool:
        """Return whether its status can know of the object: a stored one knows of no new one."""
        return self.object.is_new or not obj.is_new

    def unstated(self, obj: Object) -> dict[str, list[str]]:
        """Return each resource that a pod must state and does not, with the containers' names."""
        lacking = defaultdict[str, list[str]](list)
        for resource, container in sorted(unstated(obj.spec)) if isinstance(obj, Pod) else ():
            if resource in self.hard:
                lacking[resource].append(container)
        return dict(lacking)


class QuotaLedger:
    """The use of a world's ResourceQuotas, as objects are created and deleted.

    It starts at what the world's objects add up to, plus what a status counts beyond them, since a
    dump may lack pods. It does not follow later changes to the world.
    """

    def __init__(
        self, world: World, recount: bool = True, namespaces: Container[str] | None = None
    ) -> None:
        """Without `recount`, only the statuses count. `namespaces` leaves other quotas out."""
        self._written: dict[str, list[ResourceQuota]] = {}
        for each in world.all(ResourceQuota) if world.admits_by(RESOURCE_QUOTA) else ():
            if namespaces is None or each.namespace in namespaces:
                self._written.setdefault(each.namespace, []).append(each)
        self._objects: dict[str, list[Object]] = {namespace: [] for namespace in self._written}
        for view in COUNTED if recount and self._written else ():
            for obj in world.all(view):
                if (found := self._objects.get(obj.metadata.namespace)) is not None:
                    found.append(obj)
        storage = default_class(world) if self._written else None
        self._default_class = storage.name if storage else ""
        # Copies share these three. A namespace is read and counted when it is first asked about.
        self._quotas: dict[str, list[Quota]] = {}
        self._opening: dict[Quota, Charge] = {}
        self._pod_charges: dict[tuple[int, ...], tuple[PodSpec, Charge]] = {}
        self._changes: dict[Quota, Charge] = {}

    def copy(self) -> "QuotaLedger":
        """Return a ledger that changes independently."""
        twin = copy(self)
        twin._changes = {quota: change.copy() for quota, change in self._changes.items()}
        return twin

    def admit(self, obj: Object) -> Refusal | None:
        """Charge a new pod, claim or workload, or else return why a quota refuses it."""
        refusal = self.refusal(obj)
        if refusal is None:
            self.charge(obj)
        return refusal

    def refusal(self, obj: Object) -> Refusal | None:
        """Return why a quota would refuse to let the object be created, or None."""
        quotas = self.covering(obj)
        for quota in quotas:
            if lacking := quota.unstated(obj):
                which = "; ".join(f"{key} for: {','.join(each)}" for key, each in lacking.items())
                reason = f"failed quota: {quota.object.name}: must specify {which}"
                return forbidden(obj, RESOURCE_QUOTA, reason)
        for quota in quotas:
            if excesses := tuple(self._excesses(quota, self.charge_of(obj))):
                return forbidden(obj, RESOURCE_QUOTA, _exceeded(excesses), excesses)
        return None

    def charge(self, obj: Object) -> None:
        """Count the object as created, even if that exceeds a quota."""
        for quota in self.covering(obj):
            self._changes.setdefault(quota, Counter()).update(self.charge_of(obj))

    def release(self, obj: Object, finished: bool = False) -> None:
        """Count the object as deleted. A pod that has only `finished` stays in `count/pods`."""
        for quota in self.covering(obj):
            change = self._changes.setdefault(quota, Counter())
            change.subtract(self.charge_of(obj))
            if finished:
                change.update(object_charge(obj))

    def covering(self, obj: Object) -> list[Quota]:
        """Return the quotas that count the object, in the order of their names."""
        namespace = obj.metadata.namespace
        if namespace not in self._written:
            return []
        return [quota for quota in self._of(namespace) if quota.covers(obj)]

    def unscoped(self, namespace: str) -> list[Quota]:
        """Return the namespace's quotas that count objects of any kind."""
        quotas = self._of(namespace) if namespace in self._written else ()
        return [quota for quota in quotas if not quota.scopes]

    def _of(self, namespace: str) -> list[Quota]:
        if namespace not in self._quotas:
            by_name = sorted(self._written[namespace], key=lambda each: each.name)
            self._quotas[namespace] = list(map(Quota, by_name))
        return self._quotas[namespace]

    def used(self, quota: Quota, resource: str) -> int:
        """Return how much of one of the quota's resources is in use, in thousandths."""
        if quota not in self._opening:
            self._opening[quota] = self._count(quota)
        change = self._changes[quota][resource] if quota in self._changes else 0
        return max(self._opening[quota][resource] + change, 0)

    def charge_of(self, obj: Object) -> Charge:
        """Return what the object counts for in a quota that covers it. Do not change the result."""
        if isinstance(obj, PersistentVolumeClaim):
            return claim_charge(obj, self._default_class)
        if isinstance(obj, ResourceClaim):
            return device_charge(obj)
        if not isinstance(obj, Pod) or obj.finished:
            return object_charge(obj)
        # Siblings share these parts. The spec is kept, so that their ids stay theirs.
        spec = obj.spec
        key = id(spec.containers), id(spec.init_containers), id(spec.resources), id(spec.overhead)
        if key not in self._pod_charges:
            self._pod_charges[key] = spec, pod_charge(spec)
        return self._pod_charges[key][1]

    def _excesses(self, quota: Quota, charge: Charge) -> Iterator[Excess]:
        for resource, hard in sorted(quota.hard.items()):
            if charge[resource] and (used := self.used(quota, resource)) + charge[resource] > hard:
                yield Excess(quota.object.name, resource, hard, used, charge[resource])

    def _count(self, quota: Quota) -> Charge:
        known, further = Counter[str](), Counter[str]()
        for obj in filter(quota.covers, self._objects[quota.object.namespace]):
            # A terminating pod counts until its grace period ends, which only a status can tell.
            if not (obj.source.refusal or (quota.reported and obj.metadata.deletion_timestamp)):
                total, charge = known if quota.reports(obj) else further, self.charge_of(obj)
                for resource in quota.hard.keys() & charge.keys():
                    total[resource] += charge[resource]
        return (known | Counter(quota.reported)) + further


def release_from_statuses(world: World, gone: Iterable[Object]) -> None:
    """Take objects that have left the world out of its quotas' `status.used`."""
    ledger, freed = QuotaLedger(world, recount=False), defaultdict[Quota, Charge](Counter)
    for obj in gone if world.all(ResourceQuota) else ():
        for quota in ledger.covering(obj):
            if quota.reported and quota.reports(obj):
                freed[quota].update(ledger.charge_of(obj))
    for quota, charge in freed.items():
        data = manifest(quota.object)
        for resource, used in quota.reported.items():
            if charge[resource]:
                left = max(used - charge[resource], 0)
                data["status"]["used"][resource] = quantity(resource, left)
        world.add(from_manifest(data, quota.object.source.where))


def _exceeded(excesses: tuple[Excess, ...]) -> str:
    requested, used, hard = (
        ",".join(f"{each.resource}={each.quantity(getattr(each, field))}" for each in excesses)
        for field in ("requested", "used", "hard")
    )
    name = excesses[0].quota
    return f"exceeded quota: {name}, requested: {requested}, used: {used}, limited: {hard}"
