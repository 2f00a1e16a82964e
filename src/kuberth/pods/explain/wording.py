"""Words a root cause, and its cure if that does not lie in the pod."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kuberth.objects.node import CORDON
from kuberth.objects.taints import likely_state
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.resources.shortfall import Shortfall
from kuberth.pods.plugins.taint_toleration import Tainted

Scope = Literal["selection", "reserved", "size", "state", "room", "pod", "quota", "admission"]
"""The sort of an obstacle. The last three stop a pod before any node is tried."""

_PLURALS = {"has": "have", "lacks": "lack", "does": "do", "is": "are", "was": "were"}
_VERBS = *_PLURALS, "can", "cannot", "would"
_NEXT_OF_GANG = re.compile(r"For the next: 0/\d+ nodes are available: (\d+ .*?)\.(?: |$)")
_NO_DEVICES = "cannot allocate all claims"
_CURES = {
    "starting": "An agent removes this taint once the node is ready. Check that agent's pods.",
    "sick": "The taint goes when the node recovers. See its conditions in `kubectl describe node`.",
    "leaving": "Such nodes are being taken out of service. Bring them back, or add others.",
    "cordoned": "Uncordon them when their maintenance is over, or add others.",
    "quota": "Raise the quota, or free some of it.",
}


class Topic(NamedTuple):
    """What a cause is, apart from the nodes and pods that it concerns."""

    scope: Scope
    text: str
    """What one node does, as in "lacks the label a=b", or else a whole clause."""
    state: str = ""
    is_everywhere: bool = False
    """Whether the cluster has no node at all that meets the pod's demand."""


def topic_of(rejection: Rejection, scope: Scope, is_everywhere: bool) -> Topic:
    if isinstance(rejection, Tainted):
        taint = rejection.taint
        if taint.key == CORDON.key:
            return Topic(scope, "is cordoned", "cordoned")
        if state := likely_state(taint):
            return Topic(scope, f"has the taint {taint.key}", state)
        return Topic(scope, f"has the untolerated taint {taint}")
    # Each pod has claims and volumes of its own, whose names would make it a cause of its own.
    text = re.sub(r" (of|for) the claim \S+", "", rejection.detail)
    if text.partition(" ")[0] not in _VERBS or re.search(r"the (claim|volume) ", text):
        text = rejection.reason
    if rejection.reason == _NO_DEVICES:
        text = "lacks free devices for the pod's claims"
    if isinstance(rejection, Shortfall):
        wordings = {"selection": "has no {}", "size": "has too little {} even when empty"}
        text = wordings.get(scope, "has too little {} free").format(rejection.resource)
    return Topic(scope, text, is_everywhere=is_everywhere and scope == "selection")


def partial_gang(message: str, keys: Sequence[str]) -> Topic | None:
    """The topic of a gang's refusal for lack of room, without what sets one gang apart."""
    if not (found := _NEXT_OF_GANG.search(message)):
        return None
    reasons = [each.partition(" ")[2] for each in re.split(r", (?=\d+ )", found[1])]
    lacks = [each for each in reasons if each.startswith("Insufficient")]
    why = ", ".join(lacks or [each for each in reasons if "topology domain" not in each])
    where = f" in any one {' and '.join(keys)}" if keys else ""
    return Topic("pod", f"only part of a gang fits{where}{f' ({why})' if why else ''}")


def summary(topic: Topic, nodes: int) -> str:
    """Return the cause as a clause, such as "75 nodes still have the taint example.com/cni"."""
    if topic.scope in ("quota", "admission"):
        return f"not created, since {topic.text}"
    if topic.scope == "pod":
        return topic.text
    if topic.is_everywhere:
        subject = "the only node" if nodes == 1 else f"all {nodes:,} nodes"
    else:
        sort = "" if topic.scope == "state" else "eligible "
        subject = f"{nodes:,} {sort}node{'s' * (nodes != 1)}"
    verb, _, rest = topic.text.partition(" ")
    if verb == "node(s)":
        return f"{subject} {rest}"
    if verb not in _VERBS:
        return f"on {subject}: {topic.text}"
    still = "still " if topic.state == "starting" else ""
    return f"{subject} {still}{verb if nodes == 1 else _PLURALS.get(verb, verb)} {rest}"


def cure(topic: Topic) -> str:
    """Return what to do about a cause that no edit to the pods should mend, or else ""."""
    return _CURES.get(topic.state or topic.scope, "")
