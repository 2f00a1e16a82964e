"""Models the admission plugins that apply a pod's PriorityClass and RuntimeClass."""

from functools import cached_property

from msgspec.structs import replace

from kuberth.objects.errors import Warn
from kuberth.objects.meta import Metadata, Object
from kuberth.objects.pod import Pod, PodSpec
from kuberth.objects.policy import Overhead, PriorityClass, RuntimeClass
from kuberth.objects.world import World

_BUILT_IN = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_NO_CLASS = PriorityClass()


class Classes:
    """Looks up the PriorityClasses and RuntimeClasses of a world.

    Dumps often lack these kinds. A missing class is inferred from the stored pods that use it, with
    a warning.
    """

    def __init__(self, world: World, warn: Warn) -> None:
        self._world = world
        self._warn = warn
        self._runtimes = {each.name: each for each in world.all(RuntimeClass)}
        self._priorities = {
            name: PriorityClass(metadata=Metadata(name), value=value)
            for name, value in _BUILT_IN.items()
        } | {each.name: each for each in world.all(PriorityClass)}
        defaults = (each for each in world.all(PriorityClass) if each.global_default)
        self.default_priority = min(defaults, key=lambda each: each.value, default=_NO_CLASS)

    def priority(self, pod: Pod) -> PriorityClass:
        """Return the pod's class. A priority that it has stands, unless it names a known class."""
        name, own = pod.spec.priority_class_name, pod.spec.priority
        if name in self._priorities:
            return self._priorities[name]
        if own is not None:
            return PriorityClass(metadata=Metadata(name), value=own)
        return self._assume_priority(pod, name) if name else self.default_priority

    def with_runtime(self, pod: Pod, spec: PodSpec) -> PodSpec:
        """Return the spec with its RuntimeClass's overhead, node selector and tolerations."""
        name = spec.runtime_class_name
        runtime = self._runtimes.get(name) or self._assume_runtime(pod, name)
        scheduling = runtime.scheduling
        for key, value in scheduling.node_selector.items():
            if spec.node_selector.get(key, value) != value:
                problem = f"conflicts with {key}={value}, which RuntimeClass {name} requires"
                raise pod.error(f"spec.nodeSelector[{key}]", problem)
        added = (each for each in scheduling.tolerations if each not in spec.tolerations)
        return replace(
            spec,
            overhead=runtime.overhead.pod_fixed or spec.overhead,
            node_selector=spec.node_selector | scheduling.node_selector,
            tolerations=(*spec.tolerations, *added),
        )

    @cached_property
    def _examples(self) -> dict[tuple[str, str], PodSpec]:
        stored = [pod.spec for pod in self._world.all(Pod) if not pod.is_new]
        return {("priority", spec.priority_class_name): spec for spec in stored} | {
            ("runtime", spec.runtime_class_name): spec for spec in stored
        }

    def _assume_priority(self, pod: Pod, name: str) -> PriorityClass:
        example = self._examples.get(("priority", name))
        spec = example or PodSpec()
        assumed = self._priorities[name] = PriorityClass(
            metadata=Metadata(name),
            value=spec.priority or 0,
            preemption_policy=spec.preemption_policy or _NO_CLASS.preemption_policy,
        )
        self._warn(
            f"{pod.describe()}: PriorityClass {name} is not in the input; assuming priority"
            f" {assumed.value}{', as its stored pods have' if example else ''}"
        )
        return assumed

    def _assume_runtime(self, pod: Pod, name: str) -> RuntimeClass:
        overhead = self._examples.get(("runtime", name), PodSpec()).overhead
        self._warn(
            f"{pod.describe()}: RuntimeClass {name} is not in the input; assuming no scheduling"
            f" rules, and {'the overhead that its stored pods have' if overhead else 'no overhead'}"
        )
        assumed = self._runtimes[name] = RuntimeClass(overhead=Overhead(overhead))
        return assumed


def missing_class(world: World, spec: PodSpec) -> str:
    """Name a class of the spec that nothing shows to exist, as `PriorityClass high`, or return "".

    The API server refuses a pod whose class does not exist. Stored pods vouch for their class only
    if the input has no stored class of that kind.
    """
    for view, field in (PriorityClass, "priority_class_name"), (RuntimeClass, "runtime_class_name"):
        name = getattr(spec, field)
        classes: list[Object] = [*world.all(view)]
        if not name or name in _BUILT_IN or any(each.name == name for each in classes):
            continue
        used = (getattr(pod.spec, field) for pod in world.all(Pod) if not pod.is_new)
        if not all(each.is_new for each in classes) or name not in used:
            return f"{view.GROUP_KIND.kind} {name}"
    return ""
