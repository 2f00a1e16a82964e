"""The controllers of ReplicaSets, ReplicationControllers and Deployments."""

from collections import Counter
from itertools import count

from msgspec.structs import replace

from kuberth.admission.controllers.context import ControllerContext, MissingPods, active, model_pod
from kuberth.admission.owners import created
from kuberth.admission.plain import controlled_by, generate, part, written
from kuberth.admission.templates import same_template, template_hash, written_template
from kuberth.objects.lineage import Identity, identity, owner_of
from kuberth.objects.pod import Pod
from kuberth.objects.workloads import TEMPLATE_HASH, Deployment, ReplicaSet, ReplicationController


def sync_replicas(
    workload: ReplicaSet | ReplicationController, context: ControllerContext
) -> MissingPods:
    """Return the pods that the workload lacks, unless a Deployment owns it and so decides."""
    if identity(workload) in context.owners.parent:
        return MissingPods()
    wanted = workload.spec.replicas
    missing = wanted - len(context.trim(workload, active(context.current_pods(workload)), wanted))
    if missing > 0:
        missing -= len(context.adopt(workload))
    if missing <= 0:
        return MissingPods()
    model = model_pod(workload, written_template(workload), {})
    return MissingPods(missing, context.copies(model, missing))


def sync_deployment(deployment: Deployment, context: ControllerContext) -> MissingPods:
    """Bring the Deployment to the end of its rollout, and return the pods that it lacks.

    Its ReplicaSets are resized, and the current one is created if the world lacks it.
    """
    children = context.owners.children[identity(deployment)]
    if _is_settled(deployment, children, context):
        return MissingPods()
    pods = [pod for child in children for pod in _rolled_out(deployment, child, context)]
    pods = context.trim(deployment, active(pods), deployment.spec.replicas)
    missing = max(deployment.spec.replicas - len(pods), 0)
    # Pods that wait need their ReplicaSet too, since default spreading reads its selector.
    waiting = missing or not all(pod.spec.node_name for pod in pods)
    if not (waiting or context.is_edited(deployment)):
        return MissingPods()
    if missing and deployment.spec.paused and deployment.is_new and not children:
        context.warn(f"{deployment.describe()}: is paused, so it gets no pods")
        return MissingPods()
    sets = [each for _, *key in children if (each := context.world.get(ReplicaSet, *key))]
    sizes = Counter(map(owner_of, pods))
    lacking = MissingPods()
    if waiting:
        current = _current_set(deployment, sets, pods, context)
        sets.append(current)
        sizes[identity(current)] += missing
        template = written_template(current if deployment.spec.paused else deployment)
        revision = current.spec.template.metadata.labels.get(TEMPLATE_HASH)
        model = model_pod(current, template, {TEMPLATE_HASH: revision} if revision else {})
        lacking = MissingPods(missing, context.copies(model, missing))
    for each in sets:
        if missing or each.source.generated or context.is_edited(deployment):
            size = sizes[identity(each)]
            context.world.add(replace(each, spec=replace(each.spec, replicas=size)))
    return lacking


def _is_settled(
    deployment: Deployment, children: list[Identity], context: ControllerContext
) -> bool:
    """Return whether it is as stored, and has all its pods and their ReplicaSets.

    Most Deployments of a dump are, and this spares them the comparison of templates.
    """
    if not children or context.is_edited(deployment):
        return False
    count = 0
    for child in children:
        replica_set = context.world.find(*child)
        if replica_set is None or replica_set.source.generated:
            return False
        count += len(active(context.pods_of(child)))
    return count >= deployment.spec.replicas


def _rolled_out(deployment: Deployment, child: Identity, context: ControllerContext) -> list[Pod]:
    """Return the pods that one ReplicaSet keeps after the rollout, and delete the others."""
    pods = context.pods_of(child)
    if not pods or deployment.spec.paused:
        return pods
    replica_set = context.world.find(*child)
    if not isinstance(replica_set, ReplicaSet):
        return context.current_pods(deployment, child)
    rolls_out = deployment.is_new or context.has_new_template(deployment)
    if rolls_out and not same_template(replica_set, deployment):
        return context.remove(pods, pods)
    return pods


def _current_set(
    deployment: Deployment, sets: list[ReplicaSet], pods: list[Pod], context: ControllerContext
) -> ReplicaSet:
    """Return the ReplicaSet that further pods belong to, which may not be in the world yet."""
    namespace = deployment.namespace
    newest_first = sorted(sets, key=created, reverse=True)
    if not deployment.spec.paused:
        for replica_set in newest_first:
            if same_template(replica_set, deployment):
                return replica_set
    if pods and (owner := owner_of(max(pods, key=created))):
        name = owner[1]
        known = context.world.get(ReplicaSet, name, namespace)
        return known or replica_set_of(deployment, name.rpartition("-")[2])
    if deployment.spec.paused and sets:
        return newest_first[0]
    candidates = (replica_set_of(deployment, template_hash(deployment, n)) for n in count())
    return next(each for each in candidates if not context.world.find(*identity(each)))


def replica_set_of(deployment: Deployment, revision: str) -> ReplicaSet:
    """Return an empty ReplicaSet of the Deployment, with `revision` as its template hash."""
    spec = written(deployment, "spec")
    template, selector = part(spec, "template"), part(spec, "selector")
    labels = part(template, "metadata", "labels") | {TEMPLATE_HASH: revision}
    template["metadata"] = part(template, "metadata") | {"labels": labels}
    selector["matchLabels"] = part(selector, "matchLabels") | {TEMPLATE_HASH: revision}
    return generate(
        ReplicaSet,
        deployment,
        {"spec": {"replicas": 0, "selector": selector, "template": template}},
        name=f"{deployment.name}-{revision}",
        labels=labels,
        ownerReferences=controlled_by(deployment),
    )
