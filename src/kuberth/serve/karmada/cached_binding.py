"""A stored binding, as the scheduler is to see it."""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.plain import part, written
from kuberth.framework.fleet.views import view_of
from kuberth.karmada.binding import Binding, BindingSpec, BindingStatus, ObjectReference
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Object
from kuberth.serve.karmada.policies import PolicyInformer, PolicyName, policy_of

Key = tuple[str, str]
"""The namespace and the name. A ClusterResourceBinding has no namespace."""

_OWNERSHIP = {"resource": "resource", "schedulerName": "scheduler_name", "suspension": "suspension"}


class CachedBinding(NamedTuple):
    """A binding from the watch, with where its placement came from and any fault in it."""

    binding: Binding
    """The binding, with its policy's placement if it has none of its own."""
    policy: PolicyName | None = None
    problem: str = ""
    """Why it cannot be scheduled until it, or its policy, changes."""

    @property
    def key(self) -> Key:
        return self.binding.namespace, self.binding.name

    @property
    def version(self) -> str:
        return self.binding.metadata.resource_version

    @property
    def awaits_policy(self) -> bool:
        """Whether its placement is in a policy, and the policies have not been listed yet."""
        return bool(self.policy and not self.problem and self.binding.spec.placement is None)

    @property
    def inputs(self) -> tuple[object, ...]:
        """The parts whose change means that the binding must be looked at again."""
        meta = self.binding.metadata
        return meta.uid, meta.generation, meta.labels, self.binding.spec.placement, self.problem


def entry_of(obj: Object, policies: PolicyInformer) -> CachedBinding:
    """Decode a stored binding. One that is invalid, or lacks its policy, gets a `problem`."""
    try:
        binding = view_of(obj, Binding)
    except InputError as error:
        return CachedBinding(_decode_partial(obj), problem=str(error))
    if (policy := policy_of(binding)) is None:
        return CachedBinding(binding)
    try:
        spec = replace(binding.spec, placement=policies.placement(policy))
    except InputError as error:
        return CachedBinding(binding, policy, f"failed to get placement: {error}")
    return CachedBinding(replace(binding, spec=spec), policy)


def _decode_partial(obj: Object) -> Binding:
    """Decode enough of an invalid binding to tell whose it is, and to give it a condition."""
    spec, status, data = BindingSpec(ObjectReference("", "", "")), BindingStatus(), written(obj)
    stand_in = {"resource": {"apiVersion": "", "kind": "-", "name": "-"}}
    for key, field in _OWNERSHIP.items():
        with suppress(InputError, KeyError):
            read = convert(stand_in | {key: part(data, "spec")[key]}, BindingSpec, "")
            spec = replace(spec, **{field: getattr(read, field)})
    with suppress(InputError):
        status = convert({"conditions": part(data, "status").get("conditions")}, BindingStatus, "")
    return Binding(obj.api_version, obj.kind, obj.metadata, obj.source, spec=spec, status=status)
