"""kube-scheduler's extender protocol: filter, prioritize, preempt and bind."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from kuberth.extenders.transport import Transport
from kuberth.objects.errors import Warn
from kuberth.objects.manifest import manifest
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.pods.config.v1 import ExtenderConfig
from kuberth.pods.framework.extenders import Eviction, Objection
from kuberth.pods.framework.status import DecisionError

T = TypeVar("T")

# Extenders score from 0 to 10, and plugins from 0 to 100.
_SCALE = 10
# Totals are summed as floats.
_LARGEST_EXACT = 2**53
# One slow answer does not show that an extender is dead.
_CHANCES = 2


class _Name(Struct):
    name: str = ""


class _Item(Struct):
    metadata: _Name = msgspec.field(default_factory=_Name)


class _Items(Struct):
    items: list[_Item] | None = None


class _Filtered(Struct):
    nodes: _Items | None = None
    nodenames: list[str] | None = None
    failednodes: dict[str, str] | None = None
    failedandunresolvablenodes: dict[str, str] | None = None
    error: str | None = None


class _Priority(Struct):
    host: str = ""
    score: int = 0


class _Uid(Struct):
    uid: str = ""


class _Victims(Struct):
    pods: list[_Uid] | None = None
    numpdbviolations: int = 0


class _Preempted(Struct):
    nodenametometavictims: dict[str, _Victims] | None = None


class _Bound(Struct):
    error: str | None = None


_FAILURES = (OSError, ValueError, RecursionError, msgspec.ValidationError)
_MAPS_BY_NODE = ("failednodes", "failedandunresolvablenodes", "nodenametometavictims")


class HttpExtender:
    """One entry of a configuration's `extenders`, called as kube-scheduler calls it.

    Unless `is_live`, one that does not answer is given up: later calls fail as that one did,
    without the wait.
    """

    def __init__(self, config: ExtenderConfig, warn: Warn, is_live: bool = False) -> None:
        self._is_live = is_live
        self._chances: dict[str, int] = {}
        """For each verb that has answered, the time-outs in a row that it may still have."""
        self._given_up: dict[str, str] = {}
        self.missed: Pod | None = None
        self._config = config
        self._transport = Transport(config)
        self.name = self._transport.url
        self.binds = bool(config.bind_verb)
        self._of_thread = threading.local()
        self._managed = {resource.name for resource in config.managed_resources}
        self._warn = warn
        self._failures: set[tuple[str, bool]] = set()
        self._encoded: dict[str, tuple[Node, Raw]] = {}

    def is_interested(self, pod: Pod) -> bool:
        return not self._managed or any(
            self._managed.intersection(c.resources.requests | c.resources.limits)
            for c in pod.spec.containers + pod.spec.init_containers
        )

    def filter(self, pod: Pod, nodes: Sequence[Node]) -> Mapping[str, Objection]:
        def read(reply: Any) -> dict[str, Objection]:
            result = msgspec.convert(reply or {}, _Filtered)
            if result.error:
                raise ValueError(result.error)
            passed = {item.metadata.name for item in (result.nodes or _Items()).items or ()}
            if self._config.node_cache_capable and result.nodenames is not None:
                passed = set(result.nodenames)
            offered = [node.name for node in nodes]
            if strangers := passed.difference(offered):
                raise ValueError(f"it passed the node {min(strangers)}, which was not offered")
            failed, hopeless = result.failednodes or {}, result.failedandunresolvablenodes or {}
            return {
                # Preemption is tried only on the nodes that are listed as plainly failed.
                name: Objection(
                    (failed | hopeless).get(name, ""), name in hopeless or name not in failed
                )
                for name in offered
                if name not in passed
            }

        verb = self._config.filter_verb
        return self._call(verb, lambda: self._candidates(pod, nodes), read, {}, judged=pod)

    def prioritize(self, pod: Pod, nodes: Sequence[Node]) -> Mapping[str, int]:
        def read(reply: Any) -> dict[str, int]:
            scores: dict[str, int] = {}
            for each in msgspec.convert(reply or [], list[_Priority]):
                points = each.score * self._config.weight * _SCALE
                scores[each.host] = scores.get(each.host, 0) + points
                if abs(scores[each.host]) > _LARGEST_EXACT:
                    raise ValueError(f"the score of {each.host} is out of range")
            return scores

        # kube-scheduler carries on without the scores of any extender that fails.
        verb = self._config.prioritize_verb
        return self._call(verb, lambda: self._candidates(pod, nodes), read, {})

    def preempt(
        self, pod: Pod, evictions: Mapping[str, Eviction], residents: Mapping[str, Sequence[Pod]]
    ) -> Mapping[str, Eviction]:
        brief = self._config.node_cache_capable

        def request() -> dict[str, Any]:
            victims = {
                node: {
                    "Pods": [{"UID": _uid(v)} if brief else _whole(v) for v in eviction.victims],
                    "NumPDBViolations": eviction.violations,
                }
                for node, eviction in evictions.items()
            }
            return {"Pod": _whole(pod), f"NodeNameTo{'Meta' if brief else ''}Victims": victims}

        def read(reply: Any) -> Mapping[str, Eviction]:
            accepted = {}
            for node, victims in (
                msgspec.convert(reply or {}, _Preempted).nodenametometavictims or {}
            ).items():
                known = {_uid(each): each for each in residents.get(node, ())}
                named = [victim.uid for victim in victims.pods or ()]
                if not known.keys() >= set(named) or not (named or self._config.ignorable):
                    raise ValueError(f"the victims on {node} must be some of the pods there")
                if named:
                    accepted[node] = Eviction(
                        [known[uid] for uid in named], victims.numpdbviolations
                    )
            return accepted

        return self._call(self._config.preempt_verb, request, read, evictions, judged=pod)

    def bind(self, pod: Pod, node: str) -> None:
        request = {"PodName": pod.name, "PodNamespace": pod.namespace, "PodUID": _uid(pod)}
        verb = self._config.bind_verb
        try:
            if not hasattr(self._of_thread, "transport"):
                self._of_thread.transport = Transport(self._config)
            reply = self._of_thread.transport.post(verb, request | {"Node": node})
            if problem := msgspec.convert(_lower_keys(reply) or {}, _Bound).error:
                raise ValueError(problem)
        except _FAILURES as error:
            raise DecisionError(f"extender {self.name}: {verb} failed: {error}") from error

    def _call(
        self,
        verb: str,
        request: Callable[[], Any],
        read: Callable[[Any], T],
        otherwise: T,
        judged: Pod | None = None,
    ) -> T:
        """Call a verb. `judged` is the pod, if the answer could keep it off a node."""
        if not verb:
            return otherwise
        try:
            return read(_lower_keys(self._post(verb, request)))
        except _FAILURES as error:
            problem = f"extender {self.name}: {verb} failed: {error}"
            if judged and not self._config.ignorable:
                raise DecisionError(problem) from error
            self.missed = self.missed or judged
            if (failure := (verb, verb in self._given_up)) not in self._failures:
                self._failures.add(failure)
                self._warn(f"{problem}; deciding without it")
            return otherwise

    def _post(self, verb: str, request: Callable[[], Any]) -> Any:
        if verb in self._given_up:
            raise TimeoutError(self._given_up[verb])
        try:
            reply = self._transport.post(verb, request())
        except TimeoutError as error:
            if self._is_live:
                raise
            if self._chances.get(verb):
                self._chances[verb] -= 1
                raise
            # Where one verb is slow and another works, the other must still have its say.
            config, problem = self._config, f"{error}, so it is not asked again"
            every = config.filter_verb, config.prioritize_verb, config.preempt_verb
            self._given_up |= dict.fromkeys([verb] if self._chances else every, problem)
            raise TimeoutError(problem) from None
        self._chances[verb] = _CHANCES
        return reply

    def _candidates(self, pod: Pod, nodes: Sequence[Node]) -> dict[str, Any]:
        if self._config.node_cache_capable:
            return {"Pod": _whole(pod), "Nodes": None, "NodeNames": [node.name for node in nodes]}
        items = {"metadata": {}, "items": [self._node(node) for node in nodes]}
        return {"Pod": _whole(pod), "Nodes": items, "NodeNames": None}

    def _node(self, node: Node) -> Raw:
        if node.name not in self._encoded or self._encoded[node.name][0] is not node:
            self._encoded[node.name] = node, Raw(msgspec.json.encode(manifest(node)))
        return self._encoded[node.name][1]


def _uid(pod: Pod) -> str:
    """Return the uid by which the protocol knows a pod, or its key if it has none yet."""
    return pod.metadata.uid or pod.key


def _whole(pod: Pod) -> dict[str, Any]:
    written = manifest(pod)
    return written | {"metadata": written["metadata"] | {"uid": _uid(pod)}}


def _lower_keys(value: Any, keep: bool = False) -> Any:
    """Lower a reply's field names. Go matches them in any case, and extenders rely on that."""
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not keep and "metadata" in value and "items" not in value:
        return {"metadata": value["metadata"]}  # A whole node, of which only the name matters.
    return {
        key if keep else key.lower(): _lower_keys(item, not keep and key.lower() in _MAPS_BY_NODE)
        for key, item in value.items()
    }
