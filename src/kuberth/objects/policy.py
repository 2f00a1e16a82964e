"""Views of the kinds that bear on the placement of pods without creating any."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta

from kuberth.objects.meta import Count, Fields, GroupKind, Int32, Labels, Object
from kuberth.objects.node import Toleration
from kuberth.objects.pod import PreemptionPolicy
from kuberth.objects.quantity import ResourceList, check_amounts
from kuberth.objects.selectors import LabelSelector

Percentage = Annotated[str, Meta(pattern=r"^0{0,9}(100|[0-9]{1,2})%$")]

# A Namespace's annotations that admission plugins read. The second is OpenShift's.
NODE_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"
PROJECT_NODE_SELECTOR = "openshift.io/node-selector"
DEFAULT_TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"
ALLOWED_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"


class Namespace(Object, frozen=True):
    """A Namespace, whose labels the namespace selectors of pod affinity match."""

    GROUP_KIND: ClassVar = GroupKind("", "Namespace")
    NAMESPACED: ClassVar = False


class ServiceSpec(Fields, frozen=True):
    selector: Labels = {}


class Service(Object, frozen=True):
    """A Service, whose selector default topology spreading uses."""

    GROUP_KIND: ClassVar = GroupKind("", "Service")

    spec: ServiceSpec = ServiceSpec()


class BudgetSpec(Fields, frozen=True):
    """A PodDisruptionBudget's spec, with at most one of its two sizes set."""

    selector: LabelSelector | None = None
    min_available: Count | Percentage | None = None
    max_unavailable: Count | Percentage | None = None
    unhealthy_pod_eviction_policy: str = ""

    def __post_init__(self) -> None:
        if self.min_available is not None and self.max_unavailable is not None:
            raise ValueError("maxUnavailable: cannot be set together with minAvailable")


class BudgetStatus(Fields, frozen=True):
    """A PodDisruptionBudget's status."""

    disruptions_allowed: Int32 = 0
    current_healthy: Int32 = 0
    desired_healthy: Int32 = 0
    disrupted_pods: dict[str, Any] = {}


class PodDisruptionBudget(Object, frozen=True):
    """A PodDisruptionBudget, which drains obey and preemption tries to."""

    GROUP_KIND: ClassVar = GroupKind("policy", "PodDisruptionBudget")

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


class PriorityClass(Object, frozen=True):
    """A PriorityClass."""

    GROUP_KIND: ClassVar = GroupKind("scheduling.k8s.io", "PriorityClass")
    NAMESPACED: ClassVar = False

    value: Int32 = 0
    global_default: bool = False
    preemption_policy: PreemptionPolicy = "PreemptLowerPriority"


class Overhead(Fields, frozen=True):
    """The resources that a RuntimeClass adds to each of its pods."""

    pod_fixed: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("podFixed", self.pod_fixed)


class RuntimeScheduling(Fields, frozen=True):
    """The node selector and tolerations that a RuntimeClass adds to each of its pods."""

    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    """A RuntimeClass."""

    GROUP_KIND: ClassVar = GroupKind("node.k8s.io", "RuntimeClass")
    NAMESPACED: ClassVar = False

    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()


class Limit(Fields, frozen=True):
    """A LimitRangeItem: the defaults and bounds for one `type`, such as Container or Pod."""

    type: str = ""
    min: ResourceList = {}
    max: ResourceList = {}
    default: ResourceList = {}
    default_request: ResourceList = {}
    max_limit_request_ratio: ResourceList = {}

    def __post_init__(self) -> None:
        check_amounts("min", self.min)
        check_amounts("max", self.max)
        check_amounts("default", self.default)
        check_amounts("defaultRequest", self.default_request)
        check_amounts("maxLimitRequestRatio", self.max_limit_request_ratio)


class LimitRangeSpec(Fields, frozen=True):
    limits: tuple[Limit, ...] = ()


class LimitRange(Object, frozen=True):
    """A LimitRange."""

    GROUP_KIND: ClassVar = GroupKind("", "LimitRange")

    spec: LimitRangeSpec = LimitRangeSpec()


class ResourceQuota(Object, frozen=True):
    """A ResourceQuota. Its spec and status are read from its source where they are needed."""

    GROUP_KIND: ClassVar = GroupKind("", "ResourceQuota")
