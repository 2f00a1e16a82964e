"""The state and the steps that all workload controllers share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.names import generated_names
from kuberth.admission.owners import Owners, created
from kuberth.admission.plain import Plain, controlled_by, generate, written
from kuberth.admission.templates import covers, passed_on, pod_selector, same_template
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Labels, Object
from kuberth.objects.pod import Pod
from kuberth.objects.selectors import integer
from kuberth.objects.workloads import Workload
from kuberth.objects.world import World

REVISION = "controller-revision-hash"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


class MissingPods(NamedTuple):
    """The pods that a workload lacks. `pods` is lazy, so that `size` can be refused first."""

    size: int = 0
    pods: Iterable[Pod] = ()


class ControllerContext:
    """The world that the controllers change, with its ownership and what manifests edited."""

    def __init__(self, world: World, originals: dict[Identity, Object], warn: Warn) -> None:
        self.world = world
        self.warn = warn
        self.owners = Owners(world)
        self._originals = originals
        self._adopted: set[str] = set()

    def is_edited(self, workload: Workload) -> bool:
        """Return whether the workload is new, or a manifest was applied over it.

        Only such a workload loses pods. One from a dump is taken as it is, even in mid-rollout.
        """
        originals = self._originals
        return not workload.metadata.uid or (bool(originals) and identity(workload) in originals)

    def has_new_template(self, workload: Workload) -> bool:
        """Return whether a manifest has changed the workload's pod template."""
        original = self._originals.get(identity(workload))
        return isinstance(original, Workload) and not same_template(original, workload)

    def pods_of(self, owner: Identity) -> list[Pod]:
        """Return the pods that the owner directly had before any controller ran."""
        return self.owners.pods.get(owner, [])

    def current_pods(self, workload: Workload, owner: Identity | None = None) -> list[Pod]:
        """Delete the pods of an older template, and return the others.

        They are the workload's own pods, or those of `owner`, which is one of its ReplicaSets.
        """
        pods = self.pods_of(owner or identity(workload))
        if self.has_new_template(workload):
            return self.remove(pods, pods)
        if not workload.is_new or all(pod.is_new for pod in pods):
            return pods
        # The stored workload is not in the input, so only its pods tell what it was like.
        template = passed_on(workload)
        stored = (pod for pod in pods if not pod.is_new)
        return self.remove(pods, [pod for pod in stored if not covers(written(pod), template)])

    def trim(self, workload: Workload, pods: list[Pod], wanted: int) -> list[Pod]:
        """Delete the surplus pods if a manifest scales the workload down, and return the rest."""
        if len(pods) <= wanted or not self.is_edited(workload):
            return pods
        crowding = Counter(pod.spec.node_name for pod in pods)
        ranked = sorted(
            pods, key=lambda p: _deletion_order(p, crowding[p.spec.node_name]), reverse=True
        )
        return self.remove(pods, ranked[wanted:])

    def remove(self, pods: list[Pod], gone: list[Pod]) -> list[Pod]:
        """Delete the pods in `gone` from the world, and return the rest of `pods`."""
        for pod in gone:
            self.world.remove(pod)
        names = {pod.name for pod in gone}
        return [pod for pod in pods if pod.name not in names]

    def adopt(self, workload: Workload) -> list[Pod]:
        """Claim and return the ownerless pods that the workload selects. Each is claimed once."""
        selector = pod_selector(workload)
        if selector is None or not selector.requirements:
            return []
        matching = active(self.owners.orphans.select(workload.namespace, selector))
        adopted = [pod for pod in matching if pod.key not in self._adopted]
        self._adopted.update(pod.key for pod in adopted)
        return adopted

    def copies(self, model: Pod, count: int) -> Iterator[Pod]:
        """Yield `count` copies of the model pod, under generated names that are free."""
        meta = model.metadata
        names = generated_names(meta.generate_name)
        free = (name for name in names if not self.world.get(Pod, name, meta.namespace))
        for name in islice(free, count):
            yield replace(model, metadata=replace(meta, name=name))


def model_pod(owner: Workload, template: Plain, labels: Labels) -> Pod:
    """Return a nameless pod of the template, with the labels that its controller adds."""
    prefix, owners = f"{owner.name}-", controlled_by(owner)
    return generate(
        Pod, owner, template, generateName=prefix, labels=labels, ownerReferences=owners
    )


def active(pods: Iterable[Pod]) -> list[Pod]:
    """Return the pods that count as replicas: those neither finished nor terminating."""
    return [pod for pod in pods if not (pod.finished or pod.terminating)]


def newest_label(pods: list[Pod], key: str) -> str | None:
    """Return the value of a label on the most recently created pod, or None."""
    return max(pods, key=created).metadata.labels.get(key) if pods else None


def deletion_cost(pod: Pod) -> int:
    """Return the annotation by which, of otherwise equal pods, the lowest is deleted first."""
    return integer(pod.metadata.annotations.get(_DELETION_COST, "")) or 0


def _deletion_order(pod: Pod, siblings_on_node: int) -> tuple[float, ...]:
    """Return the order in which a scale-down deletes pods, the lowest first."""
    return (
        bool(pod.spec.node_name),
        {"Unknown": 1, "Running": 2}.get(pod.status.phase, 0),
        pod.status.condition("Ready").status == "True",
        deletion_cost(pod),
        -siblings_on_node,
        -created(pod),
    )
