"""Filter, score, choose, divide."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from kuberth.framework.columns import Column
from kuberth.framework.recent import Recent
from kuberth.karmada.binding import Binding, Targets
from kuberth.karmada.candidates import Candidates
from kuberth.karmada.division import divide
from kuberth.karmada.estimates import NO_ESTIMATES, Estimates, Inquiry
from kuberth.karmada.fleet import Fleet
from kuberth.karmada.outcome import SUCCESS_MESSAGE, Outcome, Reason, Refusal
from kuberth.karmada.placement import Strategy
from kuberth.karmada.registry import enabled_plugins
from kuberth.karmada.room import UNLIMITED
from kuberth.karmada.rules import Attempt
from kuberth.karmada.settings import Settings
from kuberth.karmada.spread import choose, spreads
from kuberth.karmada.triggers import Trigger, trigger_of, why_ignored
from kuberth.karmada.verdict import Plan, no_fit_message, scores
from kuberth.objects.errors import Warn
from kuberth.objects.meta import fingerprint

_PLANS = 2048


class Scheduler:
    """Keep `fleet` up to date. Then, for a binding that is not ignored and has a `trigger`:

    1. put its `inquiry` to any estimators, all at once;
    2. `decide`, which changes nothing;
    3. tell `fleet.assume`, and send the patches of `karmada.writes`.

    A user's plugin that fails raises InputError.
    """

    def __init__(self, settings: Settings, warn: Warn) -> None:
        self.settings = settings
        self.fleet = Fleet(settings.gates)
        self.plugins = enabled_plugins(settings, lambda: self.fleet.for_plugins, warn)
        self._plans = Recent[tuple[object, ...], Plan](_PLANS)
        self._planned_for = self.fleet.table

    def why_ignored(self, binding: Binding) -> str | None:
        return why_ignored(binding, self.settings.scheduler_name)

    def trigger(self, binding: Binding) -> Trigger | None:
        return trigger_of(binding, self.fleet.clusters, self.settings.gates)

    def inquiry(self, binding: Binding, always: bool = False) -> Inquiry | None:
        """None if there is nothing to ask or, unless `always`, no answer would change anything."""
        spec = binding.spec
        if not (spec.replicas or spec.components) or not (always or self._reads_room(binding)):
            return None
        masks = [self._plan(attempt).feasible(attempt) for attempt in self.attempts(binding)]
        if not np.any(masks):
            return None
        return Inquiry(
            list(compress(self.fleet.table.names, np.any(masks, 0))),
            spec.resource.namespace,
            spec.replica_requirements,
            spec.components if self._counts_sets(binding) else (),
            self.fleet.assumptions.by_cluster(),
        )

    def decide(self, binding: Binding, estimates: Estimates = NO_ESTIMATES) -> Outcome:
        """The first term that works wins. If none does, the first failure stands."""
        spec, observed = binding.spec, binding.status.scheduler_observing_affinity_name
        if spec.placement is None:
            message = f"failed to get placement from {binding.kind}({binding.key})"
            return Outcome(Reason.ERROR, message, spec.targets, observed)
        room, refused = self.room(binding, estimates), list[tuple[str, Refusal]]()
        for attempt in self.attempts(binding):
            found = self._try(attempt, room)
            if not isinstance(found, Refusal):
                return Outcome(Reason.SUCCESS, SUCCESS_MESSAGE, found, attempt.term, (*refused,))
            refused.append((attempt.term, found))
        reason, message = refused[0][1]
        kept = {} if reason is Reason.NO_CLUSTER_FIT else spec.targets
        terms = (*refused,) if spec.placement.cluster_affinities else ()
        return Outcome(reason, message, kept, observed, terms)

    def attempts(self, binding: Binding) -> Iterator[Attempt]:
        spec, table, groups = binding.spec, self.fleet.table, self.fleet.groups
        if placement := spec.placement:
            targets = table.named(each.name for each in spec.clusters) if spec.clusters else None
            for term in placement.terms_from(binding.status.scheduler_observing_affinity_name):
                yield Attempt(binding, placement, term, targets, table, groups, self.settings.gates)

    def room(self, binding: Binding, estimates: Estimates = NO_ESTIMATES) -> Column:
        """For how many more replicas, or sets of components, in each cluster."""
        spec, fleet = binding.spec, self.fleet
        if not (spec.replicas or spec.components):
            return np.full(len(fleet.clusters), UNLIMITED)
        if self._counts_sets(binding):
            room = fleet.room.sets(spec.components)
        else:
            room = fleet.room.replicas(spec.replica_requirements)
        for name, answer in estimates.room.items():
            if answer >= 0 and (row := fleet.table.rows.get(name)) is not None:
                room[row] = min(answer, UNLIMITED if estimates.are_exact else room[row])
        room[room == UNLIMITED] = spec.replicas
        return room

    def _try(self, attempt: Attempt, room: Column) -> Targets | Refusal:
        binding, plan = attempt.binding, self._plan(attempt)
        (rows,) = plan.feasible(attempt).nonzero()
        if not len(rows):
            return Refusal(Reason.NO_CLUSTER_FIT, no_fit_message(attempt, self.plugins))

        parts = [each for each in scores(attempt, self.plugins).values() if each is not None]
        score = sum(parts, np.zeros(len(room), np.int64))
        is_new = attempt.targets is None
        capacity = room if is_new else room + self.fleet.column(binding.spec.targets)
        # The sort is stable, and rows are in the order of names.
        rows = rows[np.lexsort((-capacity[rows], -score[rows], plan.tiers[rows]))]

        needed = 1 if self._counts_sets(binding) else binding.spec.replicas
        chosen = choose(attempt, Candidates(rows, score, room, capacity, plan.tiers), needed)
        if isinstance(chosen, Refusal):
            return Refusal(chosen.reason, f"failed to select clusters: {chosen.message}")
        found = self._assign(attempt, chosen, plan)
        if isinstance(found, Refusal):
            return Refusal(found.reason, f"failed to assign replicas: {found.message}")
        return found

    def _assign(self, attempt: Attempt, chosen: Candidates, plan: Plan) -> Targets | Refusal:
        if not len(chosen.rows):
            return Refusal(Reason.ERROR, "no clusters available to schedule")
        has_replicas, names = attempt.binding.spec.has_replicas, attempt.clusters.names
        shares = divide(attempt, chosen, plan.weights) if has_replicas else {}
        if isinstance(shares, Refusal):
            return shares
        if self.settings.empty_workload_propagation or not has_replicas:
            shares |= {row: 0 for row in chosen.rows.tolist() if row not in shares}
        return {names[row]: replicas for row, replicas in shares.items()}

    def _plan(self, attempt: Attempt) -> Plan:
        if self._planned_for is not attempt.clusters:
            self._planned_for = attempt.clusters
            self._plans.clear()
        spec = attempt.binding.spec
        kind = spec.resource.api_version, spec.resource.kind, spec.is_workload
        key = fingerprint(attempt.placement), attempt.term, kind
        return self._plans.get(key) or self._plans.put(key, Plan(attempt, self.plugins))

    def _counts_sets(self, binding: Binding) -> bool:
        """Components are estimated only when they must all go to one cluster."""
        spec = binding.spec
        return bool(self.settings.gates.components and spec.components) and any(
            (each.spread_by_field, each.min_groups, each.max_groups) == ("cluster", 1, 1)
            for each in (spec.placement.spread_constraints if spec.placement else ())
        )

    def _reads_room(self, binding: Binding) -> bool:
        if (placement := binding.spec.placement) is None:
            return False
        if spreads(placement) or any(t.overflow_affinities for t in placement.cluster_affinities):
            return True
        if placement.strategy is Strategy.STATIC:
            return self.settings.gates.weights_respect_room
        return placement.strategy is not Strategy.DUPLICATED
