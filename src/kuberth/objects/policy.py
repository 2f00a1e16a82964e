"""Objects that shape the placement of other objects' pods."""

from typing import Any, ClassVar

from kuberth.objects.meta import Fields, GroupKind, Int32, Labels, Object
from kuberth.objects.selectors import LabelSelector


class Namespace(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("", "Namespace")
    NAMESPACED: ClassVar = False


class ServiceSpec(Fields, frozen=True):
    selector: Labels = {}


class Service(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("", "Service")

    spec: ServiceSpec = ServiceSpec()


class BudgetSpec(Fields, frozen=True):
    selector: LabelSelector | None = None


class BudgetStatus(Fields, frozen=True):
    disruptions_allowed: Int32 = 0
    disrupted_pods: dict[str, Any] = {}


class PodDisruptionBudget(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("policy", "PodDisruptionBudget")

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()
