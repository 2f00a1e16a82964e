"""The API server's validation of new pods and workloads, as far as it bears on placement."""

import re

from kuberth.admission.device_validation import validate_pod_claims
from kuberth.admission.namespacing import DNS_LABEL, DNS_LABEL_RULE
from kuberth.admission.plain import Plain, part
from kuberth.admission.resources import container_totals, is_huge_pages, is_pod_level
from kuberth.admission.templates import pod_selector, template_path
from kuberth.objects.decode import convert
from kuberth.objects.errors import Warn
from kuberth.objects.meta import Object
from kuberth.objects.pod import Container, PodSpec, Resources
from kuberth.objects.quantity import milli
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.objects.workloads import CronJob, Job, JobSpec, StatefulSet, Workload

_STANDARD = frozenset(("cpu", "memory", "ephemeral-storage"))
_QUALIFIED = r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def validate_workload(workload: Workload, warn: Warn) -> None:
    """Raise InputError if the API server would refuse the workload or its pod template."""
    *parent, _ = path = template_path(workload)
    where, template = ".".join(parent), workload.spec.template
    validate_pod_spec(workload, template.spec, ".".join((*path, "spec")), warn)
    selector = pod_selector(workload)
    if selector and not selector.matches(template.metadata.labels):
        raise workload.error(
            f"{where}.selector", f"{selector} does not match the template's labels"
        )
    if isinstance(workload, Job):
        _validate_job(workload, workload.spec, where)
    elif isinstance(workload, CronJob):
        _validate_job(workload, workload.spec.job_template.spec, where)
    elif selector is None or not selector.requirements:
        raise workload.error("spec.selector", "is required, and must not be empty")
    if isinstance(workload, StatefulSet):
        for index, claim in enumerate(workload.spec.volume_claim_templates):
            if not claim.name:
                raise workload.error(
                    f"spec.volumeClaimTemplates[{index}].metadata.name", "is required"
                )


def validate_pod_spec(obj: Object, spec: PodSpec, path: str, warn: Warn) -> None:
    """Raise InputError if the API server would refuse the spec, found at `path` in `obj`.

    A fault that leaves the pod's needs clear is only a warning.
    """
    if not spec.containers:
        raise obj.error(f"{path}.containers", "needs at least one container")
    containers = spec.containers + spec.init_containers
    if len(containers) > 1 or not DNS_LABEL.fullmatch(containers[0].name):
        _validate_container_names(obj, spec, path)
    for container in containers:
        resources = container.resources
        if resources.limits or not _STANDARD.issuperset(resources.requests):
            where = f"{path}.{_position(spec, container)}.resources"
            _validate_resources(obj, resources, where, warn)
    if spec.resources:
        _validate_pod_level(obj, spec, spec.resources, f"{path}.resources", warn)
    if spec.host_network:
        _validate_host_ports(obj, spec, path)
    for index, volume in enumerate(spec.volumes):
        if volume.ephemeral:
            where = f"{path}.volumes[{index}].ephemeral.volumeClaimTemplate"
            _validate_claim_template(obj, volume.ephemeral.volume_claim_template, where)
    _validate_label_keys(obj, spec, path)
    validate_pod_claims(obj, spec, path)


def _validate_container_names(obj: Object, spec: PodSpec, path: str) -> None:
    taken = set()
    lists = {"containers": spec.containers, "initContainers": spec.init_containers}
    for field, containers in lists.items():
        for index, name in enumerate(each.name for each in containers):
            if name in taken or not DNS_LABEL.fullmatch(name):
                fault = "is used twice" if name in taken else f"must be {DNS_LABEL_RULE}"
                problem = f"{name[:80]!r} {fault}" if name else "is required"
                raise obj.error(f"{path}.{field}[{index}].name", problem)
            taken.add(name)


def _validate_job(workload: Workload, spec: JobSpec, path: str) -> None:
    if spec.completion_mode == "Indexed" and spec.completions is None and spec.parallelism != 1:
        raise workload.error(f"{path}.completions", "is required when completionMode is Indexed")


def _validate_claim_template(obj: Object, template: Plain, path: str) -> None:
    if not part(template, "spec"):
        raise obj.error(f"{path}.spec", "is required")
    convert(template, PersistentVolumeClaim, f"{obj.describe()}: {path}")


def _validate_label_keys(obj: Object, spec: PodSpec, path: str) -> None:
    for index, constraint in enumerate(spec.topology_spread_constraints):
        if constraint.match_label_keys and constraint.label_selector is None:
            where = f"{path}.topologySpreadConstraints[{index}].labelSelector"
            raise obj.error(where, "is required with matchLabelKeys")


def _position(spec: PodSpec, container: Container) -> str:
    if container in spec.containers:
        return f"containers[{spec.containers.index(container)}]"
    return f"initContainers[{spec.init_containers.index(container)}]"


def _validate_resources(obj: Object, resources: Resources, path: str, warn: Warn) -> None:
    requests, limits = resources.requests, resources.limits
    for field, amounts in (("requests", requests), ("limits", limits)):
        for name, quantity in amounts.items():
            if name in _STANDARD or is_huge_pages(name):
                continue
            if not re.fullmatch(_QUALIFIED, name):
                raise obj.error(f"{path}.{field}[{name}]", _unknown_resource(name))
            if not _is_native(name) and milli(quantity) % 1000:
                raise obj.error(f"{path}.{field}[{name}]", f"{quantity} is not a whole number")
    for name, request in requests.items():
        limit = limits.get(name)
        if limit is not None and milli(request) > milli(limit):
            raise obj.error(f"{path}.requests[{name}]", f"{request} is above the limit of {limit}")
        # What the pod needs is still plain, so the question keeps its answer.
        if not _is_native(name) and (limit is None or milli(limit) != milli(request)):
            warn(
                f"{obj.describe()}: {path}.limits[{name}]: the API server would refuse this"
                " unless it equals the request"
            )


def _is_native(resource: str) -> bool:
    """Return whether the resource's request may be a fraction, and below its limit."""
    return resource in _STANDARD or "kubernetes.io/" in resource


def _unknown_resource(name: str) -> str:
    if name.lower() in _STANDARD:
        return f"is not a resource; did you mean {name.lower()}?"
    return (
        "is not a resource: use cpu, memory, ephemeral-storage, hugepages-SIZE,"
        " or a name with a domain such as nvidia.com/gpu"
    )


def _validate_pod_level(obj: Object, spec: PodSpec, own: Resources, path: str, warn: Warn) -> None:
    for field, amounts in (("requests", own.requests), ("limits", own.limits)):
        for name in amounts:
            if not is_pod_level(name):
                problem = "only cpu, memory and huge pages can be set for a whole pod"
                raise obj.error(f"{path}.{field}[{name}]", problem)
    _validate_resources(obj, own, path, warn)
    for name, total in container_totals(spec, "requests").items():
        for field, amounts in (("requests", own.requests), ("limits", own.limits)):
            if name in amounts and milli(amounts[name]) < milli(total):
                problem = f"{amounts[name]} is below the {total} that the containers request"
                raise obj.error(f"{path}.{field}[{name}]", problem)


def _validate_host_ports(obj: Object, spec: PodSpec, path: str) -> None:
    for container in spec.containers:
        for index, port in enumerate(container.ports):
            if port.host_port not in (0, port.container_port):
                where = f"{path}.{_position(spec, container)}.ports[{index}].hostPort"
                raise obj.error(where, "must equal containerPort on the host's network")
