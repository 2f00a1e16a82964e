"""How many copies the ResourceQuotas of their namespaces let in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kuberth.admission.quotas import Quota, QuotaLedger
from kuberth.admission.resource_claims import with_own_claims
from kuberth.objects.policy import ResourceQuota
from kuberth.objects.world import World
from kuberth.planning.members import Member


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
    """Every line that bears on the sets, the tightest first. `recount` is QuotaLedger's."""
    ledger = QuotaLedger(world, recount, {member.pod.namespace for member in members})
    each, lacking = Counter[tuple[Quota, str]](), dict[tuple[Quota, str], str]()
    for member in members:
        pod, devices = with_own_claims(member.copy(0), world)
        for obj in (member.pod, *member.claims_of(pod), *devices):
            for quota in ledger.covering(obj):
                charge = ledger.charge_of(obj)
                each.update({(quota, key): charge[key] * member.replicas for key in quota.hard})
                for resource, containers in quota.unstated(obj).items():
                    lacking.setdefault((quota, resource), containers[0] or "without a name")
    found = [
        Allowance(quota.object, key, quota.hard[key], ledger.used(quota, key), amount, refused)
        for (quota, key), amount in each.items()
        if (refused := lacking.get((quota, key), "")) or amount
    ]
    return sorted(found, key=lambda line: (line.sets, line.quota.key, line.resource))
