"""Runs each expression once for all the placements that have it, and all clusters that look alike.

An expression is shown only the parts of a cluster that it names. Clusters that are equal in those
have one code, and an answer is kept for as long as its code is.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from kuberth.cel.environment import CompileError, Path
from kuberth.framework.columns import Column, Mask, Rows
from kuberth.framework.recent import Recent
from kuberth.ocm.attempt import PlacementAttempt
from kuberth.ocm.cel.budget import CUT_SHORT, CostBudget
from kuberth.ocm.cel.document import document, outline_of, pruned
from kuberth.ocm.cel.environment import compile_selector, evaluate, paths_read, scores_read
from kuberth.ocm.decision_counts import padded
from kuberth.ocm.hub import Hub
from kuberth.ocm.kinds import ManagedCluster
from kuberth.ocm.placement import Placement

if TYPE_CHECKING:
    from kuberth.cel.program import Program

_REMEMBERED = 20_000
_UNASKED = -1
_MOST_OUTCOMES = 100


class Projection:
    """The parts of a cluster, and the scores, that some expressions read.

    Each distinct value of those parts has a code, which is its index in `values`.
    """

    _codes: Column
    _seen: Column
    """By a cluster's id, the hub's revision of the cluster when its code was found."""

    def __init__(self, paths: frozenset[Path], scores: frozenset[str | None]) -> None:
        self.paths, self.outline = paths, outline_of(paths)
        self.scores = scores
        self._forget()

    def codes(self, attempt: PlacementAttempt, rows: Rows, documents: "_Documents") -> Rows:
        """Return the code of the cluster in each row, updating those that have changed."""
        hub = attempt.hub
        if len(self.values) > 2 * len(hub.columns) + 100:
            self._forget()
        ids = hub.ids.take(rows)
        self._codes = padded(self._codes, len(hub.decision_counts))
        self._seen = padded(self._seen, len(hub.decision_counts))
        is_stale = self._seen.take(ids) != hub.revisions.take(ids)
        if stale := [hub.columns.names[row] for row in rows[is_stale].tolist()]:
            with attempt.stopwatch("prepare", ""):
                self._codes[ids[is_stale]] = [self._code(hub, name, documents) for name in stale]
                self._seen[ids] = hub.revisions.take(ids)
        return self._codes.take(ids)

    def _code(self, hub: Hub, name: str, documents: "_Documents") -> int:
        scores = {
            each.name: each.status.scores
            for each in (hub.scores.get(name, {}).values() if self.scores else ())
            if each.name in self.scores or None in self.scores
        }
        value = msgspec.json.encode((pruned(documents.of(hub, name), self.outline), scores))
        code = self._by_value.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def _forget(self) -> None:
        self.values: list[bytes] = []
        self._by_value: dict[bytes, int] = {}
        self._codes = np.zeros(0, np.int32)
        self._seen = np.zeros(0, np.int32)


class CompiledExpression:
    """One CEL expression, with its answer for each code of its projection."""

    def __init__(
        self, text: str, program: "Program", projection: Projection, among: "ExpressionCache"
    ) -> None:
        self.projection = projection
        self._budget = CostBudget(among.is_rationed)
        self._text, self._program, self._documents = text, program, among.documents
        self._outcomes = ["", CUT_SHORT]
        self._answers = np.zeros(0, np.int8)
        self._values = projection.values

    def answers(self, attempt: PlacementAttempt, among: Mask) -> Column:
        """Evaluate the expression for the clusters in `among`, and return a number for every row.

        0 is a match, a positive number is a reason that `refusals` puts into words, and -1 is a
        cluster that was not asked about.
        """
        rows = np.flatnonzero(among)
        codes = self.projection.codes(attempt, rows, self._documents)
        if self._values is not self.projection.values:
            self._values, self._answers = self.projection.values, self._answers[:0]
        self._answers = padded(self._answers, len(self._values), _UNASKED)
        for code in dict.fromkeys(codes[self._answers.take(codes) == _UNASKED].tolist()):
            with attempt.stopwatch("cel", ""):
                cluster, scores = msgspec.json.decode(self._values[code])
                result = evaluate(self._program, cluster, scores, self._budget.limit)
                self._answers[code] = self._number(self._budget.charge(*result))
        answers = np.full(len(among), _UNASKED, np.int8)
        answers[rows] = self._answers.take(codes)
        if (answers == self._outcomes.index(CUT_SHORT)).any():
            attempt.cut_short.append(self._text)
        return answers

    def refusals(self, answers: Column) -> Iterator[tuple[Mask, str]]:
        """Yield each group of clusters that `answers` turns down, with the reason."""
        for number in np.unique(answers[answers > 0]).tolist():
            yield answers == number, f"needs {self._text}: {self._outcomes[number]}"

    def _number(self, outcome: str) -> int:
        if outcome not in self._outcomes and len(self._outcomes) >= _MOST_OUTCOMES:
            outcome = "it fails"
        if outcome not in self._outcomes:
            self._outcomes.append(outcome)
        return self._outcomes.index(outcome)


class ExpressionCache:
    """The expressions of one hub's placements, each compiled once."""

    def __init__(self, is_rationed: bool) -> None:
        self.is_rationed = is_rationed
        self.documents = _Documents()
        self._known: Recent[str, CompiledExpression | str] = Recent(_REMEMBERED)
        self._projections = WeakValueDictionary[object, Projection]()

    def compile(self, text: str, attempt: PlacementAttempt) -> CompiledExpression:
        """Return the expression, and add what it reads to `attempt.reads`.

        Raises ValueError if it does not compile, or InputError if CEL is not installed.
        """
        found = self._known.get(text)
        if found is None:
            with attempt.stopwatch("prepare", ""):
                found = self._known.put(text, self._compile(text, attempt.placement))
        if isinstance(found, str):
            raise ValueError(f"compilation failed: {found}")
        attempt.reads.add(found.projection)
        attempt.reads.update(("scores", name) for name in found.projection.scores)
        return found

    def _compile(self, text: str, placement: Placement) -> CompiledExpression | str:
        try:
            program = compile_selector(text, placement)
        except CompileError as error:
            return str(error)
        reads = paths_read(program), scores_read(program)
        projection = self._projections.setdefault(reads, Projection(*reads))
        return CompiledExpression(text, program, projection, self)


class _Documents:
    """Caches the `document` of each cluster until the cluster changes."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[ManagedCluster, dict[str, Any]]] = {}

    def of(self, hub: Hub, name: str) -> dict[str, Any]:
        cluster, known = hub.world.get(ManagedCluster, name), self._made.get(name)
        assert cluster
        if known is None or known[0] is not cluster:
            if len(self._made) > 2 * len(hub.columns):
                self._made.clear()
            known = self._made[name] = cluster, document(cluster)
        return known[1]
