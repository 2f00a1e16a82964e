"""The plain pass: every rule on every node, keeping the reasons. Shortcuts must agree with it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask, count
from kuberth.pods.catalog import PodInfo
from kuberth.pods.extenders import Extender, Objection
from kuberth.pods.plan import Plan, views_for
from kuberth.pods.rules import Exclusion, Feasible, Hold, Refusal, Rejection
from kuberth.pods.view import View


class Verdict:
    """Which nodes can take a pod, and why the others cannot."""

    def __init__(self, plan: Plan, pod: PodInfo, view: View) -> None:
        self.plan = plan
        self.pod = pod
        self.views = views_for(pod, view)
        self.feasible: Mask = view.nodes.all
        self.reasons: dict[str, Mask] = {}
        """What kube-scheduler reports: for each node, the first plugin that rejects it."""
        self.resolvable: Mask = view.nodes.none
        """The rejected nodes on which evictions might help."""

        said = [(v, *each) for v in self.views for each in plan.rejections(pod, v)]
        self.rejections = [(v, plugin.name, r) for v, plugin, found in said for r in found]
        """Every rejection, with the view that it was made in and the plugin that made it."""
        refusals = [each for _, _, each in self.rejections if isinstance(each, Refusal)]
        self.refusal = refusals[0] if refusals else None
        self._charge(refusals[:1], view, False)
        self._exclude(view)
        for seen_in, plugin, found in said:
            filtered = (each for each in found if not isinstance(each, Exclusion))
            self._charge(filtered, seen_in, plugin.GIVES_EVERY_REASON)

    def _exclude(self, view: View) -> None:
        """Charge the nodes that no filter looks at.

        The filters have tried the nominated node by then. It keeps their reason, and the plugin
        that rejected it shares the blame for the others.
        """
        row = view.cluster.nominated.get(self.pod)
        tried = view.nodes.mask([] if row is None else [row])
        blamed = [name for _, name, r in self.rejections if row is not None and r.where[row]][:1]
        for _, name, each in self.rejections:
            if isinstance(each, Exclusion):
                reason = f"{each.reason} [{' '.join(sorted({name, *blamed}))}]"
                self._charge([replace(each, where=each.where > tried, reason=reason)], view, False)

    def _charge(self, rejections: Iterable[Rejection], view: View, every_reason: bool) -> None:
        """Charge the nodes that are still feasible with one plugin's rejections."""
        before, lasting = self.feasible, view.nodes.none
        for rejection in rejections:
            hit = rejection.where & (before if every_reason else self.feasible)
            if hit.any():
                self.feasible = self.feasible & ~hit
                self.reasons[rejection.reason] = hit | self.reasons.get(rejection.reason, False)
                lasting = lasting | (hit & rejection.beyond_preemption(view))
        if self.feasible is not before:
            self.resolvable = self.resolvable | (before & ~self.feasible & ~lasting)

    def confined(self, nodes: Mask, reason: str, detail: str) -> "Verdict":
        """The same, with no other nodes to choose from or to preempt on."""
        twin, view = copy(self), self.views[-1]
        passed_over = Rejection(self.feasible > nodes, reason, detail, lasting=True)
        twin.reasons = dict(self.reasons)
        twin.rejections = [*self.rejections, (view, "ResourcePools", passed_over)]
        twin._charge([passed_over], view, False)
        twin.resolvable = self.resolvable & nodes
        return twin

    def consult(self, extenders: Sequence[Extender]) -> None:
        """Let each extender strike off more of the feasible nodes."""
        view = self.views[-1]
        for extender in extenders:
            nodes = [view.nodes.objects[row] for row in np.flatnonzero(self.feasible).tolist()]
            if not nodes:
                return
            names: defaultdict[Objection, list[str]] = defaultdict(list)
            for name, objection in extender.filter(self.pod.pod, nodes).items():
                names[objection].append(name)
            found = [
                Rejection(view.nodes.named(rejected), reason, reason or "was left out", lasting)
                for (reason, lasting), rejected in names.items()
            ]
            self.rejections += [(view, extender.name, rejection) for rejection in found]
            self._charge(found, view, False)

    def scores(self, extenders: Sequence[Extender]) -> dict[str, Column]:
        """Each plugin's weighted scores for the feasible nodes, in row order."""
        view, feasible = self.views[-1], Feasible(self.feasible)
        if not feasible.count:
            return {}
        scores = {}
        for plugin, weight, rule in self.plan.scorers:
            points = rule(self.pod, view, feasible) if callable(rule) else rule
            scores[plugin.name] = np.broadcast_to(weight * points, len(view.nodes))[feasible.rows]
        nodes = [view.nodes.objects[row] for row in feasible.rows] if extenders else []
        for extender in extenders:
            if given := extender.prioritize(self.pod.pod, nodes):
                earlier = scores.get(extender.name, 0)
                scores[extender.name] = earlier + np.array([given.get(n.name, 0) for n in nodes])
        return scores

    def best(self, scores: dict[str, Column]) -> int | None:
        """A nominated node that fits wins outright. Otherwise the first with the top score does."""
        nominated = self.views[-1].cluster.nominated.get(self.pod)
        if nominated is not None and self.feasible[nominated]:
            return nominated
        rows = np.flatnonzero(self.feasible)
        return int(rows[np.argmax(sum(scores.values()))]) if len(rows) else None

    def message(self) -> str:
        """kube-scheduler's account of a pod that fits nowhere."""
        size = len(self.feasible)
        if isinstance(self.refusal, Hold):
            return self.refusal.reason
        if not size:
            return "no nodes available to schedule pods"
        if self.refusal:
            return f"0/{size} nodes are available: {self.refusal.reason}."
        return unavailable(size, count_reasons(self.reasons, self.views[-1].nodes.all))


def count_reasons(reasons: dict[str, Mask], among: Mask) -> Counter[str]:
    return Counter({text: count(where & among) for text, where in reasons.items() if text})


def unavailable(size: int, counts: Counter[str]) -> str:
    listed = ", ".join(sorted(f"{nodes} {reason}" for reason, nodes in counts.items() if nodes))
    return f"0/{size} nodes are available:" + (f" {listed}." if listed else "")
