"""Compares pod templates by meaning, though only one may have the API server's defaults."""

from contextlib import suppress
from typing import Any

import msgspec

from kuberth.admission.essentials import DIGEST, RESTARTED, essentials
from kuberth.admission.names import short_hash
from kuberth.admission.plain import Plain, items, part, written
from kuberth.admission.restarts import restarts
from kuberth.objects.quantity import milli
from kuberth.objects.selectors import Selector, selector_of
from kuberth.objects.workloads import (
    TEMPLATE_HASH,
    CronJob,
    DaemonSet,
    PodTemplate,
    ReplicationController,
    StatefulSet,
    Workload,
)

JOB_NAME_LABELS = ("batch.kubernetes.io/job-name", "job-name")
JOB_UID_LABELS = ("batch.kubernetes.io/controller-uid", "controller-uid")
NODE_FAILURES = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
"""The taints that the API server has a pod tolerate for a while, and a DaemonSet for ever."""

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# Labels and annotations that controllers, kubectl and snapshots put into a stored template.
_STAMPS = {TEMPLATE_HASH, *JOB_NAME_LABELS, *JOB_UID_LABELS, RESTARTED, DIGEST}
# What the API server fills in, wherever in a pod's spec these keys occur.
_DEFAULTS = {
    "apiVersion": "v1",
    "cachingMode": "ReadWrite",
    "defaultMode": 0o644,
    "divisor": "0",
    "dnsPolicy": "ClusterFirst",
    "expirationSeconds": 3600,
    "failureThreshold": 3,
    "iscsiInterface": "default",
    "keyring": "/etc/ceph/keyring",
    "kind": "Shared",
    "path": "/",
    "periodSeconds": 10,
    "pool": "rbd",
    "procMount": "Default",
    "protocol": "TCP",
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "storageMode": "ThinProvisioned",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "user": "admin",
    "volumeMode": "Filesystem",
}
# Their defaults depend on the rest of the object, or on its past. `restarts` compares them.
_IGNORED = {"imagePullPolicy", "pullPolicy", "fsType", "serviceAccount"}
# Elsewhere, false, 0 and an empty value mean the same as no value.
_EMPTY_MATTERS = {
    "allowPrivilegeEscalation",
    "automountServiceAccountToken",
    "enableServiceLinks",
    "fsGroup",
    "hostUsers",
    "labelSelector",
    "namespaceSelector",
    "optional",
    "privileged",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "shareProcessNamespace",
    "storageClassName",
    "terminationGracePeriodSeconds",
    "tolerationSeconds",
}
_LABEL_MAPS = {"labels", "matchLabels", "nodeSelector"}
_RESOURCE_LISTS = {"requests", "limits", "overhead"}


def template_path(workload: Workload) -> tuple[str, ...]:
    """Return the keys that lead to the workload's pod template."""
    if isinstance(workload, CronJob):
        return "spec", "jobTemplate", "spec", "template"
    return "spec", "template"


def written_template(workload: Workload) -> Plain:
    """Return a fresh copy of the workload's whole pod template, as plain data."""
    return written(workload, *template_path(workload))


def passed_on(workload: Workload) -> Plain:
    """Return the pod template without the parts that its controller overwrites in each pod."""
    template = written_template(workload)
    spec = part(template, "spec")
    if isinstance(workload, StatefulSet) and spec.get("volumes"):
        claims = {each.name for each in workload.spec.volume_claim_templates}
        spec["volumes"] = [v for v in items(spec, "volumes") if v.get("name") not in claims]
    elif isinstance(workload, DaemonSet):
        part(spec, "affinity", "nodeAffinity").pop(_REQUIRED, None)
        for toleration in items(spec, "tolerations"):
            if toleration.get("key") in NODE_FAILURES:
                toleration.pop("tolerationSeconds", None)
    return template


def pod_selector(workload: Workload) -> Selector | None:
    """Return the selector of the workload's pods, or None if it states none."""
    if isinstance(workload, ReplicationController):
        return Selector.of(workload.spec.selector or workload.spec.template.metadata.labels)
    spec = workload.spec.job_template.spec if isinstance(workload, CronJob) else workload.spec
    return selector_of(spec.selector) if spec.selector else None


def same_template(earlier: Workload, later: Workload) -> bool:
    """Return whether the pods of the earlier workload's template serve the later one."""
    old, new = written_template(earlier), written_template(later)
    return digest(old) == digest(new) and not restarts(old, new)


def template_hash(workload: Workload, collisions: int = 0) -> str:
    """Return a stand-in for the controller's hash of the template. It is not the real value."""
    return short_hash(f"{digest(written_template(workload))} {collisions}".encode())


def digest(template: Plain) -> str:
    """Return a text that is equal for templates that mean the same, even if one is slimmed."""
    own = _hashed(template)
    original, _, seal = str(mark_of(template)).partition(".")
    return original if seal == own else own


def sealed(original: Plain, slimmed: Plain) -> str:
    """Return the annotation that gives `slimmed` the digest of `original`, until it is edited."""
    return f"{digest(original)}.{_hashed(slimmed)}"


def mark_of(template: Plain) -> str | None:
    """Return the digest annotation of a template or pod from a snapshot, or else None."""
    return part(template, "metadata", "annotations").get(DIGEST)


def covers(stored: Plain, wanted: Plain) -> bool:
    """Return whether a stored template or pod has every field of `wanted`, with its value.

    For one from a snapshot, only the fields that snapshots keep are compared.
    """
    if mark_of(stored) is not None:
        wanted = essentials(wanted, PodTemplate)
        if "os" not in part(stored, "spec"):  # Older snapshots do not keep it.
            part(wanted, "spec").pop("os", None)
    return _within(_normalized(wanted), _normalized(stored))


def _hashed(template: Plain) -> str:
    """Hash a template. Snapshots store this, so `_normalized` is a stored format too."""
    from hashlib import sha256  # It loads OpenSSL, which a run on a plain dump never needs.

    return sha256(msgspec.json.encode(_normalized(template), order="sorted")).hexdigest()[:16]


def _normalized(template: Plain) -> Plain:
    """Return a template or pod without defaults and empty fields, and with uniform quantities."""
    spec = dict(part(template, "spec"))
    spec["serviceAccountName"] = spec.get("serviceAccountName") or spec.get("serviceAccount")
    if spec.get("restartPolicy") == "Always":  # On an init container, this is no default.
        del spec["restartPolicy"]
    marks = {
        field: {
            key: value
            for key, value in part(template, "metadata", field).items()
            if key not in _STAMPS
        }
        for field in ("labels", "annotations")
    }
    return marks | {"spec": _reduce("spec", spec, bool(spec.get("hostNetwork")))}


def _within(few: Any, many: Any) -> bool:
    """Return whether `many` has all that `few` has, since admission only adds to a template."""
    if isinstance(few, dict) and isinstance(many, dict):
        return all(_within(item, many.get(key)) for key, item in few.items())
    if isinstance(few, list) and isinstance(many, list) and few and isinstance(few[0], dict):
        return few == many or all(any(_within(item, each) for each in many) for item in few)
    return bool(few == many)


def _reduce(key: str, value: Any, host_network: bool) -> Any:
    if isinstance(value, list):
        return [_reduce("", item, host_network) for item in value if item is not None]
    if key == "sizeLimit" or (key == "divisor" and value != "0"):
        return _amount(value)
    if not isinstance(value, dict) or key in _LABEL_MAPS:
        return value
    if key in _RESOURCE_LISTS:
        return {resource: _amount(quantity) for resource, quantity in value.items()}
    reduced = {name: _reduce(name, item, host_network) for name, item in value.items()}
    if host_network:
        reduced.pop("hostPort", None)  # It can only be the container's port.
    return {name: item for name, item in reduced.items() if _matters(name, item)}


def _matters(key: str, value: Any) -> bool:
    given = value is not None if key in _EMPTY_MATTERS else bool(value)
    return given and key not in _IGNORED and value != _DEFAULTS.get(key)


def _amount(quantity: Any) -> Any:
    with suppress(TypeError, ValueError):
        return f"{milli(quantity)}m"
    return quantity
