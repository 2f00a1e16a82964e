"""Infers what webhooks add to a workload's pods, from the pods that it has already."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from kuberth.admission.namespaces import policy_of
from kuberth.admission.owners import Owners, created, made_from
from kuberth.admission.tolerations import EXTENDED_RESOURCE_TOLERATION, resource_tolerations
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Labels, Object
from kuberth.objects.node import Toleration
from kuberth.objects.pod import Container, Pod, PodSpec
from kuberth.objects.policy import Namespace, RuntimeClass
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World

# The API server and the DaemonSet controller add the tolerations for these taints themselves.
_BUILT_IN = "node.kubernetes.io/"


@dataclass(frozen=True)
class _Extras:
    """What a pod has beyond the template that it was made from."""

    containers: tuple[Container, ...]
    first: tuple[Container, ...]
    """The init containers that run before the template's."""
    last: tuple[Container, ...]
    tolerations: tuple[Toleration, ...]
    node_selector: Labels

    def added_to(self, spec: PodSpec) -> PodSpec:
        return replace(
            spec,
            containers=spec.containers + self.containers,
            init_containers=self.first + spec.init_containers + self.last,
            tolerations=spec.tolerations + self.tolerations,
            node_selector=self.node_selector | spec.node_selector,
        )

    def described(self) -> Iterator[str]:
        yield from (f"the container {c.name}" for c in self.first + self.last + self.containers)
        yield from (f"a toleration of {each.key or 'every taint'}" for each in self.tolerations)
        yield from (f"the node selector {key}={value}" for key, value in self.node_selector.items())


class Injections:
    """Gives new pods the containers, tolerations and node selector that their elders were given."""

    def __init__(
        self, world: World, owners: Owners, originals: Mapping[Identity, Object], warn: Warn
    ) -> None:
        """`owners` is from before any pod was deleted, and `originals` from before any edit."""
        self._world = world
        self._owners = owners
        self._originals = originals
        self._warn = warn

    def of(self, workload: Workload) -> Callable[[Pod], Pod]:
        """Return the function that injects a new pod of the workload, and warn if it adds any."""
        extras = self._extras(workload)
        if extras is None or not (added := ", ".join(extras.described())):
            return lambda pod: pod
        self._warn(
            f"{workload.describe()}: its pods have more than their template, so new ones are taken"
            f" to get the same: {added}"
        )
        injected = cache(extras.added_to)
        return lambda pod: replace(pod, spec=injected(pod.spec))

    def _extras(self, workload: Workload) -> _Extras | None:
        key = identity(workload)
        owners = key, *self._owners.children.get(key, ())
        pods = [pod for owner in owners for pod in self._owners.pods.get(owner, ())]
        # The newest shows the webhooks as they are now.
        example = max(pods, key=lambda pod: (not pod.is_new, created(pod)), default=None)
        template = made_from(example, self._world, self._originals) if example else None
        if example is None or template is None:
            return None
        has, wanted = example.spec, workload.spec.template.spec
        named = {
            c.name for each in (template, wanted) for c in each.containers + each.init_containers
        }
        init = has.init_containers
        start = next((n for n, each in enumerate(init) if each.name in named), 0)
        tolerations, selector = self._explained(example, wanted)
        tolerations += template.tolerations + wanted.tolerations
        selector |= template.node_selector | wanted.node_selector
        # What a RuntimeClass added cannot be told from the rest if it is not in the input.
        is_alike = has.runtime_class_name in ("", wanted.runtime_class_name)
        return _Extras(
            tuple(each for each in has.containers if each.name not in named),
            init[:start],
            tuple(each for each in init[start:] if each.name not in named),
            tuple(
                each
                for each in has.tolerations
                if is_alike and each not in tolerations and not each.key.startswith(_BUILT_IN)
            ),
            {k: value for k, value in has.node_selector.items() if is_alike and k not in selector},
        )

    def _explained(self, example: Pod, wanted: PodSpec) -> tuple[tuple[Toleration, ...], Labels]:
        """Return what the admission plugins that are modelled may have given the example."""
        world, selector = self._world, dict[str, str]()
        tolerations = resource_tolerations(example.spec)
        if world.admits_by(EXTENDED_RESOURCE_TOLERATION):
            still_asked = resource_tolerations(wanted)
            tolerations = tuple(each for each in tolerations if each not in still_asked)
        if runtime := world.get(RuntimeClass, example.spec.runtime_class_name):
            tolerations += runtime.scheduling.tolerations
            selector |= runtime.scheduling.node_selector
        key = Namespace.GROUP_KIND, example.namespace, ""
        if policy := policy_of(self._originals.get(key) or world.find(*key), world):
            tolerations += policy.tolerations
            selector |= policy.node_selector | policy.project_node_selector
        return tolerations, selector
