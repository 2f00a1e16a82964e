"""Decides where one pod goes: filter and score, then preempt, then borrow from another pool."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from kuberth.framework.columns import count
from kuberth.framework.recent import Recent
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.world import World
from kuberth.pods.cache.cache import Cache, ObjectChange
from kuberth.pods.cache.gpus import Indexes
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION, GPU
from kuberth.pods.cache.signature import PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.config.profiles import kubelet_profile
from kuberth.pods.evaluation import Evaluation, PlainPass, in_domain
from kuberth.pods.fastpath.batch import assume_while_they_fit
from kuberth.pods.fastpath.ranking import FastPath, Ranking, is_exact
from kuberth.pods.framework.diagnosis import Diagnosis
from kuberth.pods.framework.extenders import Extender
from kuberth.pods.framework.plugin import GpuPlugin, Wait
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.result import ALL_FALLBACKS, Fallbacks, ScheduleResult
from kuberth.pods.framework.rules import Prepared, RuleCache, Rules
from kuberth.pods.framework.status import DecisionError, NotModelled
from kuberth.pods.gangs.table import Gangs
from kuberth.pods.plugins.admission import Admission
from kuberth.pods.pools.lending import idlest
from kuberth.pods.pools.shares import Shares
from kuberth.pods.pools.table import Pools
from kuberth.pods.preemption.preemptor import NoPreemption, Preemptor
from kuberth.pods.settings import Settings
from kuberth.pods.startup import add_pods

_WARNINGS = 4096


def _awaiting(lenders: Iterable[str]) -> ScheduleResult:
    return ScheduleResult(awaits_lenders=frozenset(lenders), keeps_nomination=True)


class Scheduler:
    """Decides for one pod at a time, on a cache of its own. `loop` says whose turn it is."""

    def __init__(self, world: World, settings: Settings, warn: Warn) -> None:
        self.settings = settings
        self.cache = cache = Cache(world, settings)
        self.view = View(cache)
        self.preemptor = Preemptor(cache, settings.now, settings.fast_path)
        self._warn = warn
        self._warned = Recent[str, bool](_WARNINGS)
        self._profiles = {profile.name: profile for profile in settings.profiles}
        self._kubelet = kubelet_profile(settings.features)
        self._api_server = Profile("admission", [Admission(None, settings.features)])
        self._rules = RuleCache(cache)
        self._fast_path = FastPath(cache)
        self._has_fast_path = settings.fast_path and all(map(is_exact, settings.profiles))
        self._rankings: dict[PodSignature | PodInfo, Ranking] = {}
        self._refusals: dict[object, ScheduleResult] = {}
        self._refusals_clock = -1
        self._shares: Shares | None = None
        self.pending: Sequence[PodInfo] = add_pods(cache, warn)
        """The pods of `world` that had no node."""

    @property
    def pools(self) -> Pools:
        return self.cache.index(Pools)

    @property
    def shares(self) -> Shares:
        """The pools' shares of their lenders. Ask again after any change."""
        if not (self._shares and self._shares.is_current()):
            self._shares = Shares(self.cache)
        return self._shares.catch_up()

    @property
    def gangs(self) -> Gangs:
        return self.cache.index(Gangs)

    # Deciding. None of this changes the cache.

    def schedule_one(self, pod: PodInfo, fallbacks: Fallbacks = ALL_FALLBACKS) -> ScheduleResult:
        """Find a node for the pod, or say why there is none."""
        try:
            if self._may_take_fast_path(pod):
                if fallbacks.busy and pod not in self.cache.nominated:
                    return self._choose_among_rivals(pod, fallbacks)
                return self.choose(pod, self._ranking(pod).evaluate(pod), fallbacks)
            return self.choose(pod, PlainPass(self, pod), fallbacks)
        except DecisionError as error:
            self.warn_once(str(error))
            return ScheduleResult(message=str(error), keeps_nomination=True, cause="SchedulerError")

    def choose(self, pod: PodInfo, nodes: Evaluation, fallbacks: Fallbacks) -> ScheduleResult:
        """The policy: a pod tries its own pool, preempts there, borrows, and last reclaims."""
        if fallbacks.within:
            nodes.confine(fallbacks.within.nodes)
        pools = self.cache.index(Pools)
        home = pools.home(pod.signature)
        if (row := nodes.best(home)) is not None:
            return ScheduleResult(row)
        if home is None:
            return self._refuse_or_preempt(pod, nodes, fallbacks)

        refusal, is_waiting = None, self.preemptor.awaits_victims(pod)
        if is_waiting and pools.is_borrower(pod.signature, self.cache.nominated[pod]):
            refusal = self._refuse_or_preempt(pod, nodes, replace(fallbacks, evicts=False))
            return replace(refusal, keeps_nomination=True)
        if is_waiting or (self.may_preempt(pod, fallbacks) and self.preemptor.has_candidates(pod)):
            refusal = self._refuse_or_preempt(pod, nodes, fallbacks)
            if is_waiting or refusal.victims:
                return refusal

        lenders = pools.among(nodes.feasible()) if fallbacks.borrows else []
        if ready := [pool for pool in lenders if pools.names[pool] not in fallbacks.busy]:
            return ScheduleResult(nodes.best(idlest(self.cache, pod, ready)))
        if lenders:
            return _awaiting(pools.names[pool] for pool in lenders)
        if fallbacks.reclaims and self.may_reclaim(pod):
            return self._refuse_or_preempt(pod, nodes, fallbacks, reclaims=True)
        return refusal or self._refuse_or_preempt(pod, nodes, fallbacks)

    def _choose_among_rivals(self, pod: PodInfo, fallbacks: Fallbacks) -> ScheduleResult:
        """As `choose`, for a crowd of like pods that must all await the same lenders."""
        ranking, known = self._ranking(pod), self._current_refusals()
        key = ranking, pod.requests, fallbacks
        result = known.get(key) or self.choose(pod, ranking.evaluate(pod), fallbacks)
        if result.awaits_lenders and not self.profile(pod.signature).reads_whole_pod:
            known[key] = result
        return result

    def _current_refusals(self) -> dict[object, ScheduleResult]:
        if self._refusals_clock != self.cache.clock:
            self._refusals, self._refusals_clock = {}, self.cache.clock
        return self._refusals

    def _refuse_or_preempt(
        self, pod: PodInfo, nodes: Evaluation, fallbacks: Fallbacks, reclaims: bool = False
    ) -> ScheduleResult:
        """For a pod that fits on no node of its own pool."""
        post_filter = self._reclaim if reclaims else self._post_filter
        if isinstance(nodes, PlainPass):
            return post_filter(nodes.whole, fallbacks)
        known = self._current_refusals()
        # A refusal changes nothing, so the next pod with the same filters and rank gets the same.
        its = pod.signature
        rank = its.priority, its.spec.preemption_policy, its.pool, its.gang, fallbacks.evicts
        within = fallbacks.within
        key = (
            self.rules(pod).filters,
            pod.requests,
            rank,
            within,
            reclaims and fallbacks.busy,
            pod in self.cache.nominated and pod,
        )
        if key not in known or self.profile(its).reads_whole_pod:
            whole = self.run_filters(pod)
            whole = in_domain(whole, within.nodes) if within else whole
            known[key] = post_filter(whole, fallbacks)
        return known[key]

    def _post_filter(self, whole: Diagnosis, fallbacks: Fallbacks) -> ScheduleResult:
        pod, pools = whole.pod, self.pools
        at_home = pools.confine(whole, pools.home(pod.signature))
        refused = at_home.refused()
        if isinstance(whole.refusal, NotModelled):
            message = f"{pod.pod.describe()} is left unplaced: {refused.message}"
            self.warn_once(message, topic=refused.message)
        if refused.cause != "Unschedulable":
            return refused
        if at_home is not whole:  # Room that comes free in a lender's pool helps too.
            refused = replace(refused, awaits_room=bool(count(whole.resolvable)))
        if not self.may_preempt(pod, fallbacks) or not self.cache.nodes:
            return refused
        found = self.preemptor.attempt(at_home, self.extenders_of(pod))
        if isinstance(found, NoPreemption):
            message = f"{refused.message} preemption: {found.reason}"
            return replace(refused, message=message, keeps_nomination=found.keeps_nomination)
        return replace(refused, row=found.row, victims=found.victims)

    def _reclaim(self, whole: Diagnosis, fallbacks: Fallbacks) -> ScheduleResult:
        """As `_post_filter`, but the pod may then evict the borrowers of other pools."""
        refused, busy = self._post_filter(whole, fallbacks), []
        if refused.cause != "Unschedulable":
            return refused
        for lender, found in self.preemptor.reclaims(
            whole, self.extenders_of(whole.pod), self.shares
        ):
            if lender not in fallbacks.busy:
                return replace(refused, row=found.row, victims=found.victims)
            busy.append(lender)
        return _awaiting(busy) if busy else refused

    def may_reclaim(self, pod: PodInfo) -> bool:
        """Whether the pod may evict the borrowers of pools that are over their share."""
        rules = self.pools.rules[self.pools.number(pod.signature.pool or "")]
        return rules.reclaim_fair_share and self.may_preempt(pod, ALL_FALLBACKS)

    def may_preempt(self, pod: PodInfo, fallbacks: Fallbacks) -> bool:
        """Whether the caller, the pod's profile and its pool all allow preemption."""
        pools = self.pools
        home = pools.home(pod.signature)
        return (
            fallbacks.evicts
            and self.profile(pod.signature).preempts
            and (home is None or not pools.rules[home].disable_preemption)
        )

    def schedule_copies(self, pod: PodInfo) -> Iterator[int]:
        """The rows that copies of this pod would take, one after the other, in their own pool.

        It yields nothing unless the fast path can tell without placing each.
        """
        if self._may_take_fast_path(pod) and self._ranking(pod).can_repeat():
            yield from self._ranking(pod).repeat(pod, self.pools.home(pod.signature))

    def run_filters(self, pod: PodInfo) -> Diagnosis:
        """Every filter's and extender's answer for every node."""
        diagnosis = Diagnosis(self.rules(pod), pod, self.cache, self.view)
        diagnosis.consult(self.extenders_of(pod))
        return diagnosis

    # Acting on a decision

    def assume(self, pod: PodInfo, row: int) -> Sequence[ObjectChange]:
        """Give the pod room on a node, and return the objects that plugins changed for it.

        If a plugin raises, all that the others have reserved is given back.
        """
        cache, changes = self.cache, list[ObjectChange]()
        for each in self.reservers(pod):
            try:
                changes += cache.apply(each.plugin.reserve(each.wanted, each.lister, row))
            except Exception:
                olds = [old for old, _ in reversed(changes) if old]
                cache.apply(olds, [change.either for change in changes if not change.old])
                try:
                    self.unreserve(pod, cache.nodes.names[row])
                except InputError as error:  # It must not hide why the pod failed.
                    self.warn_once(str(error))
                raise
            cache.on_undo(each.plugin.unreserve, each.wanted, cache.nodes.names[row])
        if pod in cache.nominated:
            cache.nominate(pod, None)
        cache.bind(pod, row, self.gpus_for(pod, row) if FRACTION in pod.requests.held else None)
        return changes

    def assume_batch(self, pods: Iterable[PodInfo]) -> Iterator[int]:
        """As `schedule_one` and `assume` for each pod, while the pods simply fit. Yields rows."""
        if not (self._has_fast_path and self.cache.nodes.names) or self.settings.extenders:
            return iter(())
        return assume_while_they_fit(pods, self.cache, self._ranking)

    def waits(self, pod: PodInfo, node: str, changes: Sequence[ObjectChange]) -> list[Wait]:
        """What an assumed pod has to wait for before it is bound."""
        if not (reservers := self.reservers(pod)):
            return []
        changed = [each.either for each in changes]
        found = (each.plugin.wait(each.wanted, each.lister, node, changed) for each in reservers)
        return [wait for wait in found if wait]

    def unreserve(self, pod: PodInfo, node: str) -> None:
        """Tell the plugins that an assumed pod will not run on its node after all."""
        for each in reversed(self.reservers(pod)):
            each.plugin.unreserve(each.wanted, node)

    def gpus_for(self, pod: PodInfo, row: int) -> Indexes | None:
        """The GPU that a plugin chooses for a fraction. None leaves the choice to best fit."""
        cache, outranks = self.cache, self.pools.outranks
        nominees = [
            other
            for other, at in cache.nominated.items()
            if at == row and other is not pod and other.requests.has_gpus
            if not outranks(pod.signature, other.signature, row)
        ]
        if nominees and pod.requests.share:
            devices = cache.gpus.beside(nominees, pod, row, cache.card(row))
            # While their victims are leaving, the nominees need more GPUs than the node has.
            return devices if devices[-1] < cache.nodes.allocatable(GPU)[row] else None
        for each in self.rules(pod).prepared if FRACTION in pod.requests.held else ():
            if isinstance(each.plugin, GpuPlugin):
                return (each.plugin.gpu(pod.requests, each.lister, self.view, row),)
        return None

    def outrank(self, pod: PodInfo, row: int) -> list[PodInfo]:
        """Take a node's nominations from the pods that its preemptor outranks, and return them."""
        nominees = [other for other, at in self.cache.nominated.items() if at == row]
        lesser = [o for o in nominees if self.pools.outranks(pod.signature, o.signature, row)]
        for other in lesser:
            self.cache.nominate(other, None)
        return lesser

    # Which rules apply to a pod

    def profile(self, signature: PodSignature) -> Profile:
        if signature.refusal:
            return self._api_server
        if signature.pinned_to:
            return self._kubelet
        name = signature.scheduler_name
        if name not in self._profiles:
            first = self._profiles[name] = self.settings.profiles[0]
            self._warn(f"no profile is named {name}, so its pods are placed as {first.name} would")
        return self._profiles[name]

    def rules(self, pod: PodInfo) -> Rules:
        """The pod's profile, prepared for it. Ask again after nodes or other objects change."""
        if self.settings.fast_path:
            return self._ranking(pod).rules
        return RuleCache(self.cache).rules(self.profile(pod.signature), pod)

    def reservers(self, pod: PodInfo) -> Sequence[Prepared]:
        return self.rules(pod).reservers

    def extenders_of(self, pod: PodInfo) -> list[Extender]:
        if pod.signature.pinned_to:
            return []
        return [each for each in self.settings.extenders if each.is_interested(pod.pod)]

    def forget_all_but(self, pods: Iterable[PodInfo]) -> None:
        """Release all that is kept about other pods, as a long run must now and then."""
        self.cache.forget_all_but(pods)
        self.preemptor = Preemptor(self.cache, self.settings.now, self.settings.fast_path)
        self._forget_rules()

    def warn_once(self, message: str, topic: str = "") -> None:
        """Warn, unless this message, or another on the same topic, was given lately."""
        if not self._warned.get(topic or message):
            self._warned.put(topic or message, True)
            self._warn(message)

    def _may_take_fast_path(self, pod: PodInfo) -> bool:
        return (
            self._has_fast_path
            and bool(self.cache.nodes.names)
            and not (self.settings.extenders and self.extenders_of(pod))
            and not (pod.signature.extended and self._ranking(pod).rules.supply)
        )

    def _ranking(self, pod: PodInfo) -> Ranking:
        ranking = self._rankings.get(pod.signature) or self._rankings.get(pod)
        if ranking is None or not ranking.rules.is_current():
            self._rankings.pop(pod.signature, None)
            if len(self._rankings) >= self.settings.signatures_kept(len(self.cache.nodes)):
                self._forget_rules()
            profile = self.profile(pod.signature)
            ranking = Ranking(self._rules.rules(profile, pod), self._fast_path)
            self._rankings[pod if ranking.rules.is_for_one_pod else pod.signature] = ranking
        return ranking

    def _forget_rules(self) -> None:
        self._rankings.clear()
        self._rules.clear()
