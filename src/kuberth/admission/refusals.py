"""Why the API server would refuse to create an object, in its own words."""

from dataclasses import dataclass

from kuberth.objects.lineage import owner_of
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.quantity import format_amount, whole
from kuberth.objects.workloads import StatefulSet


@dataclass(frozen=True)
class Excess:
    """One resource of which a ResourceQuota has too little left. Amounts are in thousandths."""

    quota: str
    resource: str
    hard: int
    used: int
    requested: int

    def quantity(self, thousandths: int) -> str:
        """Return an amount of this resource as a quantity, such as `500m` or `2Gi`."""
        return quantity(self.resource, thousandths)


@dataclass(frozen=True)
class Refusal:
    """An admission plugin's refusal. Only one for an exceeded quota has `excesses`."""

    plugin: str
    message: str
    excesses: tuple[Excess, ...] = ()


def forbidden(obj: Object, plugin: str, reason: str, excesses: tuple[Excess, ...] = ()) -> Refusal:
    """Return the refusal with which the API server answers 403 Forbidden."""
    subject = f'{resource_name(obj.GROUP_KIND)} "{requested_name(obj)}"'
    return Refusal(plugin, f"{subject} is forbidden: {reason}", excesses)


def requested_name(obj: Object) -> str:
    """Return the name that the object's creator asks for: only a prefix, if it is generated."""
    owner = owner_of(obj)
    is_numbered = owner is not None and owner[0] == StatefulSet.GROUP_KIND
    return obj.name if is_numbered else obj.metadata.generate_name or obj.name


def resource_name(kind: GroupKind) -> str:
    """Return the resource of a pod, claim or workload with its group, as in `jobs.batch`."""
    return f"{kind.kind.lower()}s.{kind.group}".rstrip(".")


def joined(reasons: list[str]) -> str:
    """Return one or more reasons as the API server lists them."""
    distinct = list(dict.fromkeys(reasons))
    return distinct[0] if len(distinct) == 1 else f"[{', '.join(distinct)}]"


def quantity(resource: str, thousandths: int) -> str:
    """Return thousandths of a resource, under its own name or a quota's, as a quantity."""
    # Such as requests.memory, or gold.storageclass.storage.k8s.io/requests.storage.
    unit = resource.rpartition("requests.")[2].removeprefix("limits.")
    return format_amount(unit, thousandths if unit == "cpu" else whole(thousandths))
