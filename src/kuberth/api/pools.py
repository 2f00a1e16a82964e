"""The Python interface to resource pools. All of this is public."""

from typing import Unpack

from kuberth.api.options import Options, settings_of, warn
from kuberth.api.public import World
from kuberth.framework.answers import PoolStatus
from kuberth.pods.pools.accounts import pool_statuses
from kuberth.pods.scheduler import Scheduler


def pool_status(world: World, **options: Unpack[Options]) -> list[PoolStatus]:
    """What each pool has, uses and lends. The default pool comes first."""
    scheduler = Scheduler(world._contents, settings_of(options), warn)
    return pool_statuses(scheduler.cache, scheduler.pending)
