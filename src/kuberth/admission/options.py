"""What a user can say about admission that no object in the input does."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from kuberth.admission.limit_ranges import LIMIT_RANGER
from kuberth.admission.namespaces import POD_NODE_SELECTOR, TOLERATION_RESTRICTION
from kuberth.admission.quotas import RESOURCE_QUOTA
from kuberth.admission.tolerations import EXTENDED_RESOURCE_TOLERATION
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError

Level = Literal["min", "current", "max"]
PLUGINS = (
    EXTENDED_RESOURCE_TOLERATION,
    LIMIT_RANGER,
    POD_NODE_SELECTOR,
    TOLERATION_RESTRICTION,
    RESOURCE_QUOTA,
)


@dataclass(frozen=True)
class AdmissionOptions:
    """The size of autoscaled workloads, and the admission plugins that are on or off.

    A value that is not one of the choices raises InputError.
    """

    hpa: Level = "current"
    plugins: Mapping[str, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.hpa not in get_args(Level):
            raise InputError(f"hpa: expected min, current or max, got {self.hpa!r}")
        for name in convert(self.plugins, dict[str, bool], "admission_plugins"):
            if name not in PLUGINS:
                raise InputError(f"admission plugin {name!r}: expected one of {', '.join(PLUGINS)}")


AS_IT_IS = AdmissionOptions()
