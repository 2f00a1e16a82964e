"""`VIEWS`, the table from each kind that has a typed view to that view."""

from kuberth.objects import (
    autoscalers,
    devices,
    node,
    pod,
    policy,
    resource_claims,
    storage,
    workloads,
)
from kuberth.objects.meta import GroupKind, Object

VIEWS: dict[GroupKind, type[Object]] = {
    view.GROUP_KIND: view
    for module in (node, pod, policy, storage, workloads, autoscalers, devices, resource_claims)
    for view in vars(module).values()
    if isinstance(view, type) and issubclass(view, Object) and hasattr(view, "GROUP_KIND")
}
DEVICE_KINDS = tuple(kind for kind in VIEWS if kind.group == devices.GROUP)
"""The kinds of DRA. A server may lack them, or serve them only in an older version."""
