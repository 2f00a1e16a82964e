"""The plain pass: every rule on every node, keeping the reasons.

It makes every refusal and every explanation, and it is what the fast path must agree with.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kuberth.framework.columns import Column, Mask, count
from kuberth.objects.node import Node
from kuberth.pods.cache.cache import Cache, ObjectChange
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.view import View
from kuberth.pods.framework.extenders import Extender, Objection
from kuberth.pods.framework.result import PodEvent, ScheduleResult
from kuberth.pods.framework.rules import Rules, views_for
from kuberth.pods.framework.scores import Feasible, SparseScores
from kuberth.pods.framework.status import (
    Exclusion,
    Failure,
    Hold,
    NotModelled,
    Refusal,
    Rejection,
    Tied,
    Undecided,
)

# What an extender or a user's plugin has read of the nodes and their pods is not known.
_ANY_CHANGE = PodEvent.ARRIVED, PodEvent.LEFT, Node.GROUP_KIND


class Finding(NamedTuple):
    """A rejection, with the view that it was made in and the plugin or extender that made it."""

    view: View
    plugin: str
    rejection: Rejection


class Diagnosis:
    """Which nodes can take a pod, and why the others cannot."""

    def __init__(self, rules: Rules, pod: PodInfo, cache: Cache, view: View) -> None:
        self.rules = rules
        self.pod = pod
        self.views = views_for(pod, cache, view)
        self.feasible: Mask = view.nodes.all
        self.reasons: dict[str, Mask] = {}
        """What kube-scheduler reports: for each node, the first plugin that rejects it."""
        self.resolvable: Mask = view.nodes.none
        """The rejected nodes on which evictions might help."""
        self.findings: list[Finding] = []
        """Every rejection that names a node, also where an earlier plugin has rejected it."""
        self.refusal: Refusal | None = None
        """The first rejection that turns the pod away outright."""
        self._nominated = cache.nominated.get(pod)

        said = []
        for seen_in in self.views:
            for each in rules.filters:
                found = each.filter(pod.requests, seen_in) if callable(each.filter) else each.filter
                if standing := [r for r in found if isinstance(r, Refusal) or count(r.where)]:
                    said.append((seen_in, each.plugin, standing))
                    self.findings += [Finding(seen_in, each.plugin.name, r) for r in standing]
        if refusals := [r for _, _, r in self.findings if isinstance(r, Refusal)]:
            self.refusal = min(refusals, key=lambda each: not isinstance(each, Hold))
            self._charge([self.refusal], view, False)
            return
        self._exclude(view)
        for seen_in, plugin, standing in said:
            filtered = [each for each in standing if not isinstance(each, Exclusion | Failure)]
            self._charge(filtered, seen_in, plugin.GIVES_EVERY_REASON)
        if open_ends := [f for f in self.findings if isinstance(f.rejection, Failure | Undecided)]:
            self._give_up(open_ends, view)

    def _give_up(self, open_ends: list[Finding], view: View) -> None:
        """Leave the pod without an answer, if a filter has none where it matters."""
        for _, plugin, each in open_ends:
            if isinstance(each, Failure):
                matters = bool(count(each.where & self.feasible))
            else:
                matters = each.reason in self.reasons and not count(self.feasible)
            if matters:
                self.refusal = NotModelled(view.nodes.all, each.reason, unresolvable=True)
                self.findings.append(Finding(view, plugin, self.refusal))
                self._charge([self.refusal], view, False)
                return

    def _exclude(self, view: View) -> None:
        """Charge the nodes that no filter looks at, because the pod names others.

        The filters have tried the nominated node by then. It keeps their reason, and the plugin
        that rejected it shares the blame for the others.
        """
        row = self._nominated
        for _, name, each in self.findings:
            if isinstance(each, Exclusion):
                blamed = [n for _, n, r in self.findings if row is not None and r.where[row]][:1]
                reason = f"{each.reason} [{' '.join(sorted({name, *blamed}))}]"
                where = each.where & ~view.nodes.mask([] if row is None else [row])
                self._charge([replace(each, where=where, reason=reason)], view, False)

    def _charge(self, rejections: Iterable[Rejection], view: View, every_reason: bool) -> None:
        """Charge the nodes that are still feasible with one plugin's rejections."""
        before, unresolvable = self.feasible, None
        for rejection in rejections:
            hit = rejection.where & (before if every_reason else self.feasible)
            if count(hit):
                self.feasible = self.feasible & ~hit
                earlier = self.reasons.get(rejection.reason)
                self.reasons[rejection.reason] = hit if earlier is None else hit | earlier
                if (beyond := rejection.beyond_preemption(view)) is not False:
                    lost = hit if beyond is True else hit & beyond
                    unresolvable = lost if unresolvable is None else unresolvable | lost
        if self.feasible is not before:
            rejected = before ^ self.feasible
            self.resolvable = self.resolvable | (
                rejected if unresolvable is None else rejected ^ unresolvable
            )

    def confined(self, nodes: Mask, plugin: str, reason: str, detail: str) -> "Diagnosis":
        """A copy in which there are no other nodes to choose from or to preempt on."""
        twin, view = copy(self), self.views[-1]
        twin.resolvable = self.resolvable & nodes
        passed_over = Rejection(self.feasible & ~nodes, reason, detail, unresolvable=True)
        if count(passed_over.where):
            twin.reasons = dict(self.reasons)
            twin.findings = [*self.findings, Finding(view, plugin, passed_over)]
            twin._charge([passed_over], view, False)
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
                Rejection(view.nodes.named(rejected), why, why or "was left out", unresolvable)
                for (why, unresolvable), rejected in names.items()
            ]
            self.findings += [Finding(view, extender.name, r) for r in found if count(r.where)]
            self._charge(found, view, False)

    def scores(self, extenders: Sequence[Extender]) -> dict[str, Column]:
        """Each plugin's weighted scores for the feasible nodes, in row order."""
        view, feasible, size = self.views[-1], Feasible(self.feasible), len(self.feasible)
        if not feasible.count:
            return {}
        scores, rules = {}, {each.plugin: each.score for each in self.rules.prepared}
        for plugin, weight in self.rules.profile.scorers:
            rule = rules.get(plugin, 0)
            if isinstance(rule, SparseScores):
                rule = rule.column(size)
            points = rule(self.pod.requests, view, feasible) if callable(rule) else rule
            scores[plugin.name] = np.broadcast_to(weight * points, size)[feasible.rows]
        nodes = [view.nodes.objects[row] for row in feasible.rows] if extenders else []
        for extender in extenders:
            if given := extender.prioritize(self.pod.pod, nodes):
                earlier = scores.get(extender.name, 0)
                scores[extender.name] = earlier + np.array([given.get(n.name, 0) for n in nodes])
        return scores

    def best(self, scores: dict[str, Column]) -> int | None:
        """A nominated node that fits wins outright. Otherwise the first with the top score does."""
        if self._nominated is not None and self.feasible[self._nominated]:
            return self._nominated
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
        return unavailable(size, count_reasons(self.reasons))

    def refused(self) -> ScheduleResult:
        """The result for a pod that fits nowhere, before preemption is tried."""
        message = self.message()
        if isinstance(self.refusal, NotModelled):
            return ScheduleResult(message=message, keeps_nomination=True, cause="SchedulerError")
        if isinstance(self.refusal, Hold):
            events = frozenset([self.refusal.until] if self.refusal.until else [])
            return ScheduleResult(
                message=message, keeps_nomination=True, events=events, cause="SchedulingGated"
            )
        rejected_by = frozenset([each.plugin for each in self.findings])
        return ScheduleResult(
            message=message,
            keeps_nomination=True,
            awaits=frozenset([r.awaits for _, _, r in self.findings if r.awaits]),
            awaits_room=bool(count(self.resolvable)),
            rejected_by=rejected_by,
            events=frozenset(self._events(rejected_by)),
            release=self._release() if self.rules.profile.deallocates else None,
        )

    def _release(self) -> ObjectChange | None:
        """The first object that may be released, and was the reason on some node."""
        for _, _, each in self.findings:
            charged = self.reasons.get(each.reason, False)
            if isinstance(each, Tied) and each.release and count(each.where & charged):
                return each.release
        return None

    def _events(self, rejected_by: frozenset[str]) -> list[Hashable]:
        """What could lift these plugins' rejections, going by their declarations."""
        events: list[Hashable] = []
        plugins = {each.plugin.name: each for each in self.rules.prepared}
        for each in map(plugins.get, rejected_by):
            if each is None or each.plugin.READS_WHOLE_POD:
                events += _ANY_CHANGE
            elif each.plugin.COUNTS_PODS:
                events.append(PodEvent.LEFT)
            events += each.plugin.KINDS if each else ()
        return events


def count_reasons(reasons: dict[str, Mask], among: Mask | None = None) -> Counter[str]:
    """How many nodes, of all or `among` some, each reason rejects."""
    return Counter(
        {
            reason: count(where if among is None else where & among)
            for reason, where in reasons.items()
            if reason
        }
    )


def unavailable(size: int, counts: Counter[str]) -> str:
    """Word the counts of reasons as kube-scheduler does."""
    listed = ", ".join(sorted(f"{nodes} {reason}" for reason, nodes in counts.items() if nodes))
    return f"0/{size} nodes are available:" + (f" {listed}." if listed else "")
