"""What the real kube-scheduler makes of each pending pod of a world, judged alone.

The scheduler may only read. So it decides, logs why, and then fails to bind or evict, which leaves
the world as it was for the next pod. Pods wait for their turn behind a scheduling gate.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.controlplane.client import ApiError
from tests.controlplane.processes import eventually

_USER = "bob"
_RBAC = "rbac.authorization.k8s.io"
_VERBOSITY = "schedule_one=10,preemption=5,default_preemption=5,default_binder=3,binder=4"
_DRA_PHRASE = re.compile(r" (no new claims to deallocate|still not schedulable),?")
_ENTRY = re.compile(r'\] "(.*?)" (.*)')
_PAIR = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\S+)')

# A pod of this profile fits nowhere and preempts nothing, so it keeps its nomination.
_NO_NODE = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}]}}
_PARKED = {
    "schedulerName": "parked",
    "plugins": {"postFilter": {"disabled": [{"name": "*"}]}},
    "pluginConfig": [{"name": "NodeAffinity", "args": {"addedAffinity": _NO_NODE}}],
}


@dataclass
class Ruling:
    pod: str
    objects: list[dict]
    """As the API server held them."""
    node: str | None = None
    scores: dict[str, dict[str, int]] = field(default_factory=dict)
    """By node and plugin. Empty if one node alone fits, or the pod's nominated node does."""
    message: str | None = None
    nominated_node: str | None = None
    victims: list[str] = field(default_factory=list)


def rulings(plane, objects, config, feature_gates) -> Iterator[Ruling]:
    """Nominated pods hold their room until all the others are judged. Then each has its turn."""
    api, store = plane.api, _Store(plane.api)
    _allow_reading(plane)
    pending = [obj for obj in objects if obj["kind"] == "Pod" and "nodeName" not in obj["spec"]]
    for obj in objects:
        store.add(obj if obj not in pending else _parked(obj) if "status" in obj else _gated(obj))
    scheduler = plane.start_scheduler(
        f"--vmodule={_VERBOSITY}",
        *(f"--feature-gates={gate}={on}" for gate, on in feature_gates.items()),
        config=config | _settings(config),
        user=_USER,
    )
    with scheduler, scheduler.log.open() as stream:
        log = _entries(scheduler, stream)
        # Just after its start, kube-scheduler can overlook a pod that holds room. Waiting until it
        # has refused the parked pods avoids that.
        parked = {_key(pod) for pod in pending if "status" in pod}
        while parked:
            message, values = next(log)
            if message.startswith("Unable to schedule pod"):
                parked.discard(values["pod"])
        for pod in sorted(pending, key=lambda pod: "status" in pod):
            if "status" in pod:
                api.delete(pod)
                store.add(_gated(pod))
            store.keep(api.patch(pod, {"spec": {"schedulingGates": None}}))
            ruling = _read(log, Ruling(_key(pod), list(store.objects.values())))
            store.remove(pod)
            yield ruling


class _Store:
    """Creates objects, and keeps what the server made of them."""

    def __init__(self, api):
        self._api = api
        self._uids = {}
        self.objects = {}

    def add(self, obj):
        wanted = self._with_real_uids(obj)
        stored = eventually(lambda: self._create(wanted), "admission to see a new class")
        self._uids[obj["metadata"]["uid"]] = stored["metadata"]["uid"]
        self.keep(stored)

    def keep(self, stored):
        self.objects[self._api.path(stored)] = stored

    def remove(self, obj):
        self._api.delete(obj)
        del self.objects[self._api.path(obj)]

    def _create(self, obj):
        try:
            return self._api.create(obj)
        except ApiError as error:
            if "no PriorityClass with name" not in str(error):
                raise

    def _with_real_uids(self, obj):
        def swap(fields):
            uid = self._uids.get(fields.get("uid"))
            return fields | {"uid": uid} if uid else fields

        return json.loads(json.dumps(obj), object_hook=swap)


def _key(pod):
    return "{namespace}/{name}".format(**pod["metadata"])


def _gated(pod):
    return pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": "example.com/turn"}]}}


def _parked(pod):
    return pod | {"spec": pod["spec"] | {"schedulerName": _PARKED["schedulerName"]}}


def _settings(config):
    return {
        "profiles": [*config["profiles"], _PARKED],
        "podInitialBackoffSeconds": 3600,
        "podMaxBackoffSeconds": 3600,
        "clientConnection": {"qps": 5000, "burst": 5000},
    }


def _allow_reading(plane):
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    common = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": "onlooker"}}
    grant = {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "onlooker"},
        "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": _USER}],
    }
    plane.api.create(common | {"kind": "ClusterRole", "rules": [rule]})
    plane.api.create(common | {"kind": "ClusterRoleBinding"} | grant)


def _entries(scheduler, stream):
    """Follows the log, as pairs of a message and its values."""
    while True:
        line = ""
        while not line.endswith("\n"):
            line += scheduler.until(stream.readline, "its next decision", pause=0.001)
        if entry := _ENTRY.search(line):
            pairs = _PAIR.findall(entry[2])
            yield entry[1], {k: json.loads(v) if v[0] == '"' else v for k, v in pairs}


def _read(log, ruling):
    """Fill in the ruling from the pod's first attempt under its own profile."""
    victims = defaultdict(list)
    started = False
    for message, values in log:
        ours = values.get("pod") == ruling.pod
        if message == "Attempting to schedule pod" and ours:
            started = True
        elif not started:
            continue
        elif message == "Pod is a potential preemption victim on node":
            victims[values["node"]].append(values["pod"])
        elif not ours:
            continue
        elif message == "Plugin scored node for pod":
            ruling.scores.setdefault(values["node"], {})[values["plugin"]] = int(values["score"])
        elif message in ("AssumePodVolumes", "Attempting to bind pod to node", "Plugin failed"):
            ruling.node = values["node"]
        elif message == "the target node for the preemption is determined":
            ruling.nominated_node, ruling.victims = values["node"], victims[values["node"]]
        elif message.startswith(("Unable to schedule pod", "Error scheduling pod")):
            ruling.message = None if ruling.node else _DRA_PHRASE.sub("", values["err"])
            break
    return ruling
