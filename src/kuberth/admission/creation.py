"""Creates a workload's pods one at a time, as its controller and the API server would."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from kuberth.admission.claims import ephemeral_claims, model_claims
from kuberth.admission.controllers.context import model_pod
from kuberth.admission.controllers.daemonsets import daemon_model, pinned
from kuberth.admission.controllers.jobs import indexed, job_pod, next_job
from kuberth.admission.controllers.replicas import replica_set_of
from kuberth.admission.controllers.statefulsets import ordinal_pod, stateful_model
from kuberth.admission.enforcement import Creation, Enforcer
from kuberth.admission.injection import Injections
from kuberth.admission.names import generated_names
from kuberth.admission.owners import Owners, created
from kuberth.admission.pods import PodAdmission
from kuberth.admission.quotas import QuotaLedger
from kuberth.admission.resource_claims import with_own_claims
from kuberth.admission.templates import same_template, template_hash, written_template
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import (
    TEMPLATE_HASH,
    CronJob,
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    StatefulSet,
    Workload,
)
from kuberth.objects.world import World

__all__ = ["Creation", "PodCreator"]


class _Model(NamedTuple):
    workload: Workload
    controller: Workload
    pod: Pod
    claims: list[PersistentVolumeClaim]


class PodCreator:
    """Makes and admits pods from workloads' templates. It never changes the world.

    It learns what admission adds to pods from the world as it is now, so make it before any pod is
    deleted. Names and claims are looked up in the world as it is at each call.
    """

    def __init__(
        self,
        world: World,
        warn: Warn,
        originals: Mapping[Identity, Object] | None = None,
        owners: Owners | None = None,
    ) -> None:
        """`originals` has the earlier form of each workload that is already edited in `world`.

        A caller that has the world's `owners` saves their being indexed again.
        """
        self._given_owners = owners
        self._world, self._before, self._warn = world, world.copy(), warn
        self._originals = originals or {}
        self.admission = PodAdmission(self._before, warn, originals=self._originals)
        self._models: dict[int, _Model] = {}
        self._names: dict[tuple[str, str], Iterator[str]] = {}

    def controller(self, workload: Workload) -> Workload:
        """Return the owner of the workload's new pods, which the world may lack.

        That is a ReplicaSet for a Deployment, a Job for a CronJob, and otherwise the workload.
        """
        return self._model(workload).controller

    def model(self, workload: Workload) -> Pod:
        """Return a pod of the template that has no name, node, ordinal or defaults yet."""
        return self._model(workload).pod

    def create(
        self,
        workload: Workload,
        quotas: QuotaLedger,
        ordinal: int | None = None,
        node: str | None = None,
    ) -> Creation:
        """Make one pod, and charge it and its new claims to `quotas` unless they are refused.

        A StatefulSet or an Indexed Job needs an `ordinal`, and a DaemonSet a `node`.
        """
        _, _, pod, claims = self._model(workload)
        if isinstance(workload, StatefulSet):
            if ordinal is None:
                raise ValueError("a StatefulSet's pod needs an ordinal")
            pod, claims = ordinal_pod(workload, pod, claims, ordinal)
        else:
            pod = self._named(pod if ordinal is None else indexed(pod, ordinal))
        if node is not None:
            pod = replace(pod, spec=pinned(pod.spec, node))
        [pod] = self.admission.admit([pod])
        lacking = [each for each in claims if not self._world.find(*identity(each))]
        enforcer = Enforcer(self.admission, quotas, self._warn)
        pod, devices = with_own_claims(pod, self._world)
        return enforcer.create(pod, lacking, [*ephemeral_claims(pod), *devices])

    @cached_property
    def _owners(self) -> Owners:
        return self._given_owners or Owners(self._before)

    @cached_property
    def _injections(self) -> Injections:
        return Injections(self._before, self._owners, self._originals, self._warn)

    def _model(self, workload: Workload) -> _Model:
        # Two forms of one workload have the same name. The model keeps this one, and so its id.
        if id(workload) not in self._models:
            controller = self._controller(workload)
            pod = self._injections.of(workload)(self._plain_pod(workload, controller))
            claims = model_claims(workload) if isinstance(workload, StatefulSet) else []
            self._models[id(workload)] = _Model(workload, controller, pod, claims)
        return self._models[id(workload)]

    def _controller(self, workload: Workload) -> Workload:
        world = self._before
        if isinstance(workload, CronJob):
            return next_job(workload, lambda key: bool(world.find(*key)))
        if not isinstance(workload, Deployment):
            return workload
        children = (world.find(*each) for each in self._owners.children[identity(workload)])
        sets = [each for each in children if isinstance(each, ReplicaSet)]
        for each in sorted(sets, key=created, reverse=True):
            if same_template(each, workload):
                return each
        candidates = (replica_set_of(workload, template_hash(workload, n)) for n in count())
        return next(each for each in candidates if not world.find(*identity(each)))

    def _plain_pod(self, workload: Workload, controller: Workload) -> Pod:
        if isinstance(controller, Job):
            return job_pod(controller)
        if isinstance(workload, StatefulSet):
            return stateful_model(workload, self._siblings(workload))
        if isinstance(workload, DaemonSet):
            return daemon_model(workload, self._siblings(workload))
        revision = controller.spec.template.metadata.labels.get(TEMPLATE_HASH)
        labels = {TEMPLATE_HASH: revision} if revision else {}
        return model_pod(controller, written_template(workload), labels)

    def _siblings(self, workload: Workload) -> list[Pod]:
        """Return the workload's pods, unless they are known to have another template."""
        key = identity(workload)
        earlier = self._originals.get(key) or self._before.find(*key)
        is_same = isinstance(earlier, Workload) and same_template(earlier, workload)
        return self._owners.pods.get(key, []) if is_same else []

    def _named(self, pod: Pod) -> Pod:
        meta = pod.metadata
        key = meta.namespace, meta.generate_name
        names = self._names.setdefault(key, generated_names(meta.generate_name))
        worlds = self._world, self._before
        name = next(n for n in names if not any(w.get(Pod, n, meta.namespace) for w in worlds))
        return replace(pod, metadata=replace(meta, name=name))
