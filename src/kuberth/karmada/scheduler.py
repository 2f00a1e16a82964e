"""Decides one binding: filter the clusters, score them, choose some, and divide the replicas."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from kuberth.framework.columns import Column
from kuberth.framework.recent import Recent
from kuberth.karmada.binding import Binding, Targets
from kuberth.karmada.cache import KarmadaCache
from kuberth.karmada.candidates import Candidates
from kuberth.karmada.division import divide
from kuberth.karmada.estimates import NO_ESTIMATES, EstimateRequest, Estimates
from kuberth.karmada.filtering import CompiledPlacement, no_fit_message, scores
from kuberth.karmada.general_estimator import UNLIMITED
from kuberth.karmada.placement import Strategy
from kuberth.karmada.plugin import BindingAttempt
from kuberth.karmada.plugins import cluster_ready
from kuberth.karmada.registry import enabled_plugins
from kuberth.karmada.result import SUCCESS_MESSAGE, Reason, ScheduleFailure, ScheduleResult
from kuberth.karmada.settings import Settings
from kuberth.karmada.spread import choose, spreads
from kuberth.karmada.triggers import Trigger, trigger_of, why_ignored
from kuberth.objects.errors import Warn
from kuberth.objects.meta import fingerprint

_PLANS = 2048
_KEPT = "The binding keeps its clusters until one that fits is ready."


class KarmadaScheduler:
    """Decides bindings against its `cache`, which the caller keeps up to date.

    For a binding that is not ignored and has a `trigger`, the caller:

    1. puts its `inquiry` to any estimators, all at once;
    2. calls `decide`, which changes nothing;
    3. tells `cache.assume`, and sends the patches of `karmada.writes`.

    A user's plugin that fails raises InputError.
    """

    def __init__(self, settings: Settings, warn: Warn) -> None:
        self.settings = settings
        self.cache = KarmadaCache(settings.gates)
        self.plugins = enabled_plugins(settings, lambda: self.cache.for_plugins, warn)
        self._plans = Recent[tuple[object, ...], CompiledPlacement](_PLANS)
        self._planned_for = self.cache.table

    def why_ignored(self, binding: Binding) -> str | None:
        return why_ignored(binding, self.settings.scheduler_name)

    def trigger(self, binding: Binding) -> Trigger | None:
        return trigger_of(binding, self.cache.clusters, self.settings.gates)

    def inquiry(self, binding: Binding, always: bool = False) -> EstimateRequest | None:
        """Return the question for the estimators, or None if there is nothing to ask.

        Unless `always` is set, it is also None when no answer could change the decision.
        """
        spec = binding.spec
        if not (spec.replicas or spec.components) or not (always or self._reads_room(binding)):
            return None
        masks = [self._plan(attempt).feasible(attempt) for attempt in self.attempts(binding)]
        if not np.any(masks):
            return None
        return EstimateRequest(
            list(compress(self.cache.table.names, np.any(masks, 0))),
            spec.resource.namespace,
            spec.replica_requirements,
            spec.components if self._counts_sets(binding) else (),
            self.cache.assumptions.by_cluster(),
        )

    def decide(self, binding: Binding, estimates: Estimates = NO_ESTIMATES) -> ScheduleResult:
        """Try each affinity term until one works. If none does, report the first failure."""
        spec, observed = binding.spec, binding.status.scheduler_observing_affinity_name
        if spec.placement is None:
            message = f"failed to get placement from {binding.kind}({binding.key})"
            return ScheduleResult(Reason.ERROR, message, spec.targets, observed)
        room, refused = self.room(binding, estimates), list[tuple[str, ScheduleFailure]]()
        for attempt in self.attempts(binding):
            found = self._try(attempt, room)
            if not isinstance(found, ScheduleFailure):
                return ScheduleResult(
                    Reason.SUCCESS, SUCCESS_MESSAGE, found, attempt.term, (*refused,)
                )
            refused.append((attempt.term, found))
        reason, message = refused[0][1]
        if reason is Reason.NO_CLUSTER_FIT and spec.targets and self._fits_once_ready(binding):
            # The hub may be the one that is cut off, and an empty binding deletes the workload.
            reason, message = Reason.UNSCHEDULABLE, f"{message} {_KEPT}"
        kept = {} if reason is Reason.NO_CLUSTER_FIT else spec.targets
        terms = (*refused,) if spec.placement.cluster_affinities else ()
        return ScheduleResult(reason, message, kept, observed, terms)

    def attempts(self, binding: Binding) -> Iterator[BindingAttempt]:
        """Yield one attempt for each affinity term that may be tried, in order."""
        spec, table, groups = binding.spec, self.cache.table, self.cache.groups
        if placement := spec.placement:
            targets = table.named(each.name for each in spec.clusters) if spec.clusters else None
            for term in placement.terms_from(binding.status.scheduler_observing_affinity_name):
                yield BindingAttempt(
                    binding, placement, term, targets, table, groups, self.settings.gates
                )

    def room(self, binding: Binding, estimates: Estimates = NO_ESTIMATES) -> Column:
        """Return how many more replicas, or sets of components, each cluster can take."""
        spec, cache = binding.spec, self.cache
        if not (spec.replicas or spec.components):
            return np.full(len(cache.clusters), UNLIMITED)
        if self._counts_sets(binding):
            room = cache.room.sets(spec.components)
        else:
            room = cache.room.replicas(spec.replica_requirements)
        for name, answer in estimates.room.items():
            if answer >= 0 and (row := cache.table.rows.get(name)) is not None:
                room[row] = min(answer, UNLIMITED if estimates.are_exact else room[row])
        room[room == UNLIMITED] = spec.replicas
        return room

    def _try(self, attempt: BindingAttempt, room: Column) -> Targets | ScheduleFailure:
        binding, plan = attempt.binding, self._plan(attempt)
        (rows,) = plan.feasible(attempt).nonzero()
        if not len(rows):
            return ScheduleFailure(Reason.NO_CLUSTER_FIT, no_fit_message(attempt, self.plugins))

        parts = [each for each in scores(attempt, self.plugins).values() if each is not None]
        score = sum(parts, np.zeros(len(room), np.int64))
        is_new = attempt.targets is None
        capacity = room if is_new else room + self.cache.column(binding.spec.targets)
        # The sort is stable, and rows are in the order of names.
        rows = rows[np.lexsort((-capacity[rows], -score[rows], plan.tiers[rows]))]

        needed = 1 if self._counts_sets(binding) else binding.spec.replicas
        chosen = choose(attempt, Candidates(rows, score, room, capacity, plan.tiers), needed)
        if isinstance(chosen, ScheduleFailure):
            return ScheduleFailure(chosen.reason, f"failed to select clusters: {chosen.message}")
        found = self._assign(attempt, chosen, plan)
        if isinstance(found, ScheduleFailure):
            return ScheduleFailure(found.reason, f"failed to assign replicas: {found.message}")
        return found

    def _fits_once_ready(self, binding: Binding) -> bool:
        """Whether some cluster fails the readiness filter and no other."""
        if not self.settings.gates.failover:
            return False
        others = [each for each in self.plugins if each.name != cluster_ready.PLUGIN.name]
        return any(
            (CompiledPlacement(attempt, others).feasible(attempt) & attempt.clusters.down).any()
            for attempt in self.attempts(binding)
        )

    def _assign(
        self, attempt: BindingAttempt, chosen: Candidates, plan: CompiledPlacement
    ) -> Targets | ScheduleFailure:
        if not len(chosen.rows):
            return ScheduleFailure(Reason.ERROR, "no clusters available to schedule")
        has_replicas, names = attempt.binding.spec.has_replicas, attempt.clusters.names
        shares = divide(attempt, chosen, plan.weights) if has_replicas else {}
        if isinstance(shares, ScheduleFailure):
            return shares
        if self.settings.empty_workload_propagation or not has_replicas:
            shares |= {row: 0 for row in chosen.rows.tolist() if row not in shares}
        return {names[row]: replicas for row, replicas in shares.items()}

    def _plan(self, attempt: BindingAttempt) -> CompiledPlacement:
        if self._planned_for is not attempt.clusters:
            self._planned_for = attempt.clusters
            self._plans.clear()
        spec = attempt.binding.spec
        kind = spec.resource.api_version, spec.resource.kind, spec.is_workload
        key = fingerprint(attempt.placement), attempt.term, kind
        return self._plans.get(key) or self._plans.put(
            key, CompiledPlacement(attempt, self.plugins)
        )

    def _counts_sets(self, binding: Binding) -> bool:
        """Whether room is counted in sets of components, which needs all to go to one cluster."""
        spec = binding.spec
        return bool(self.settings.gates.components and spec.components) and any(
            (each.spread_by_field, each.min_groups, each.max_groups) == ("cluster", 1, 1)
            for each in (spec.placement.spread_constraints if spec.placement else ())
        )

    def _reads_room(self, binding: Binding) -> bool:
        """Whether the clusters' room can affect the binding's decision."""
        if (placement := binding.spec.placement) is None:
            return False
        if spreads(placement) or any(t.overflow_affinities for t in placement.cluster_affinities):
            return True
        if placement.strategy is Strategy.STATIC:
            return self.settings.gates.weights_respect_room
        return placement.strategy is not Strategy.DUPLICATED
