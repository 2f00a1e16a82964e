"""`VIEWS`, the table from each kind that has a typed view to that view."""

from kuberth.objects import node, pod, policy, storage, workloads
from kuberth.objects.meta import GroupKind, Object

VIEWS: dict[GroupKind, type[Object]] = {
    view.GROUP_KIND: view
    for module in (node, pod, policy, storage, workloads)
    for view in vars(module).values()
    if isinstance(view, type) and issubclass(view, Object) and hasattr(view, "GROUP_KIND")
}
