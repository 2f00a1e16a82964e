"""The pod, or set of pods, of which copies are counted."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from kuberth.admission.claims import ephemeral_claims
from kuberth.objects.gangs import Gang
from kuberth.objects.pod import ClaimSource, Pod, Volume
from kuberth.objects.storage import PersistentVolumeClaim


@dataclass(frozen=True)
class Member:
    """One kind of pod in a set."""

    pod: Pod
    """As admitted, with its defaults, and on no node."""
    replicas: int = 1
    """How many of it one set has: at least one."""
    claims: Sequence[PersistentVolumeClaim] = ()
    """A StatefulSet's templates, from which each copy gets claims of its own."""
    gang: Gang | None = None
    """If given, the pods of each set form a new gang like this one."""

    @property
    def has_own_claims(self) -> bool:
        return bool(self.claims) or any(volume.ephemeral for volume in self.pod.spec.volumes)

    def copy(self, number: int) -> Pod:
        """A copy of the pod under a numbered name, with volumes for its own claims."""
        name = f"{self.pod.name}-copy-{number}"
        pod = replace(self.pod, metadata=replace(self.pod.metadata, name=name, uid=""))
        if not self.claims:
            return pod
        own = (
            Volume(name=each.name, persistent_volume_claim=ClaimSource(f"{each.name}-{name}"))
            for each in self.claims
        )
        return replace(pod, spec=replace(pod.spec, volumes=(*own, *pod.spec.volumes)))

    def claims_of(self, copy: Pod) -> list[PersistentVolumeClaim]:
        """The claims that are created with one copy."""
        named = (
            replace(each, metadata=replace(each.metadata, name=f"{each.name}-{copy.name}"))
            for each in self.claims
        )
        return [*named, *ephemeral_claims(copy)]
