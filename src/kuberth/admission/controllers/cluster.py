"""What the workload controllers share."""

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


class Shortfall(NamedTuple):
    """The pods that a workload lacks. They are made only once the total is within the limit."""

    size: int = 0
    pods: Iterable[Pod] = ()


class Cluster:
    """The world as the controllers see it."""

    def __init__(self, world: World, originals: dict[Identity, Object], warn: Warn) -> None:
        self.world = world
        self.warn = warn
        self.owners = Owners(world)
        self._originals = originals
        self._adopted: set[str] = set()

    def is_edited(self, workload: Workload) -> bool:
        """Only a manifest takes pods away. A dump is taken as it is, even in mid-rollout."""
        originals = self._originals
        return not workload.metadata.uid or (bool(originals) and identity(workload) in originals)

    def has_new_template(self, workload: Workload) -> bool:
        original = self._originals.get(identity(workload))
        return isinstance(original, Workload) and not same_template(original, workload)

    def pods_of(self, owner: Identity) -> list[Pod]:
        return self.owners.pods.get(owner, [])

    def current_pods(self, workload: Workload, owner: Identity | None = None) -> list[Pod]:
        """The pods of a workload, or of its child, after those of an older template have gone."""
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
        """The pods that stay when a manifest scales the workload down."""
        if len(pods) <= wanted or not self.is_edited(workload):
            return pods
        crowding = Counter(pod.spec.node_name for pod in pods)
        ranked = sorted(pods, key=lambda p: _worth(p, crowding[p.spec.node_name]), reverse=True)
        return self.remove(pods, ranked[wanted:])

    def remove(self, pods: list[Pod], gone: list[Pod]) -> list[Pod]:
        """Delete some of the pods, and return the others."""
        for pod in gone:
            self.world.remove(pod)
        names = {pod.name for pod in gone}
        return [pod for pod in pods if pod.name not in names]

    def adopt(self, workload: Workload) -> list[Pod]:
        """The pods without an owner that the workload would count as its own."""
        selector = pod_selector(workload)
        if selector is None or not selector.requirements:
            return []
        matching = active(self.owners.orphans.select(workload.namespace, selector))
        adopted = [pod for pod in matching if pod.key not in self._adopted]
        self._adopted.update(pod.key for pod in adopted)
        return adopted

    def copies(self, model: Pod, count: int) -> Iterator[Pod]:
        """Pods that differ from the model only in their generated names."""
        meta = model.metadata
        names = generated_names(meta.generate_name)
        free = (name for name in names if not self.world.get(Pod, name, meta.namespace))
        for name in islice(free, count):
            yield replace(model, metadata=replace(meta, name=name))


def model_pod(owner: Workload, template: Plain, labels: Labels) -> Pod:
    """A nameless pod of the template, with the labels that its controller adds."""
    prefix, owners = f"{owner.name}-", controlled_by(owner)
    return generate(
        Pod, owner, template, generateName=prefix, labels=labels, ownerReferences=owners
    )


def active(pods: Iterable[Pod]) -> list[Pod]:
    return [pod for pod in pods if not (pod.finished or pod.terminating)]


def newest_label(pods: list[Pod], key: str) -> str | None:
    return max(pods, key=created).metadata.labels.get(key) if pods else None


def _worth(pod: Pod, siblings_on_node: int) -> tuple[float, ...]:
    """The pod that is worth least is deleted first."""
    return (
        bool(pod.spec.node_name),
        {"Unknown": 1, "Running": 2}.get(pod.status.phase, 0),
        pod.status.condition("Ready").status == "True",
        integer(pod.metadata.annotations.get(_DELETION_COST, "")) or 0,
        -siblings_on_node,
        -created(pod),
    )
