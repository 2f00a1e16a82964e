"""How many copies the ResourceQuotas of their namespaces let in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from kuberth.admission.binding import default_class
from kuberth.admission.plain import written
from kuberth.objects.decode import convert
from kuberth.objects.meta import Fields
from kuberth.objects.pod import Pod
from kuberth.objects.policy import ResourceQuota
from kuberth.objects.quantity import ResourceList, check_amounts, milli
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.world import World
from kuberth.planning.charges import ONE, Charge, claim_charge, pod_charge, scope_value, unstated
from kuberth.planning.members import Member

_ScopeName = Literal[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
]


@dataclass(frozen=True)
class Allowance:
    """One line of one quota. Amounts are in thousandths."""

    quota: ResourceQuota
    resource: str
    hard: int
    used: int
    each: int
    """What one set takes."""
    unstated_by: str = ""
    """A container that is refused for leaving this resource out."""

    @property
    def sets(self) -> int:
        """How many more sets this line lets in."""
        return 0 if self.unstated_by else max(self.hard - self.used, 0) // self.each


def allowances(world: World, members: Sequence[Member], recount: bool = True) -> list[Allowance]:
    """Every line that bears on the sets, the tightest first.

    A status knows nothing of new manifests, and a dump may lack pods. So a quota's use is what its
    status says or, with `recount`, what the world's pods and claims add up to if that is more.
    """
    namespaces = {member.pod.namespace for member in members}
    found = [
        allowance
        for quota in world.all(ResourceQuota)
        if quota.namespace in namespaces
        for allowance in _Ledger(quota, world).allowances(members, recount)
    ]
    return sorted(found, key=lambda each: (each.sets, each.quota.key, each.resource))


class _Scope(Fields, frozen=True):
    scope_name: _ScopeName
    operator: Literal["Exists", "DoesNotExist", "In", "NotIn"] = "Exists"
    values: tuple[str, ...] = ()

    def holds(self, obj: Pod | PersistentVolumeClaim) -> bool:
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


class _Ledger:
    def __init__(self, quota: ResourceQuota, world: World) -> None:
        read = convert(written(quota), _Written, quota.describe())
        self._quota = quota
        self._world = world
        self._hard = read.spec.hard or read.status.hard
        self._reported = read.status.used
        self._scopes = [*map(_Scope, read.spec.scopes), *read.spec.scope_selector.match_expressions]
        self._default_class = storage.name if (storage := default_class(world)) else ""

    def allowances(self, members: Sequence[Member], recount: bool) -> Iterator[Allowance]:
        each: Charge = Counter()
        lacking: dict[str, str] = {}
        for member in members:
            charge = self._claims(member.claims_of(member.copy(0)))
            if self._covers(member.pod):
                charge.update(pod_charge(member.pod.spec))
                lacking = dict(unstated(member.pod.spec)) | lacking
            each.update({resource: n * member.replicas for resource, n in charge.items()})
        lines = [resource for resource in self._hard if each[resource] or resource in lacking]
        counted = self._count() if lines and recount else Counter[str]()
        for resource in lines:
            hard, used = milli(self._hard[resource]), milli(self._reported.get(resource, 0))
            used, refused = max(used, counted[resource]), lacking.get(resource)
            unstated_by = "" if refused is None else refused or "without a name"
            yield Allowance(self._quota, resource, hard, used, each[resource], unstated_by)

    def _covers(self, obj: Pod | PersistentVolumeClaim) -> bool:
        return obj.namespace == self._quota.namespace and all(s.holds(obj) for s in self._scopes)

    def _claims(self, claims: Sequence[PersistentVolumeClaim]) -> Charge:
        total: Charge = Counter()
        for claim in filter(self._covers, claims):
            total.update(claim_charge(claim, self._default_class))
        return total

    def _count(self) -> Charge:
        total, charge = (
            self._claims(list(self._world.all(PersistentVolumeClaim))),
            cache(pod_charge),
        )
        for pod in filter(self._covers, self._world.all(Pod)):
            total.update({"count/pods": ONE} if pod.finished else charge(pod.spec))
        return total
