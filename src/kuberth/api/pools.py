"""What each resource pool has, uses and lends."""

from typing import NamedTuple, Unpack

from kuberth.api.options import Options
from kuberth.api.public import World, question_of
from kuberth.api.question import Question
from kuberth.api.scheduling import place_pods
from kuberth.framework.answers import PoolStatus
from kuberth.framework.display import AnswerList
from kuberth.pods.cache.cache import Cache
from kuberth.pods.pools.accounts import pool_statuses


class PoolAccounts(NamedTuple):
    """The pools, with the cache that they were counted in and how many pods have no node."""

    pools: list[PoolStatus]
    cache: Cache
    pending: int


def pool_status(world: World, **options: Unpack[Options]) -> list[PoolStatus]:
    """Return what each pool has, uses and lends. The default pool comes first."""
    return AnswerList(account_for_pools(question_of(world, options)).pools)


def account_for_pools(question: Question, after_schedule: bool = False) -> PoolAccounts:
    """Add up each pool's use. Pending pods hold no room, unless `after_schedule` places them."""
    scheduler = question.scheduler(question.world)
    if after_schedule:
        place_pods(question, scheduler)
    cache = scheduler.cache
    pending = [pod for pod in scheduler.pending if pod not in cache.row_of]
    return PoolAccounts(pool_statuses(cache, pending), cache, len(pending))
