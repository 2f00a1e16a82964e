"""Places a stream of pods that simply fit, without the bookkeeping of one attempt for each."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter

from kuberth.pods.cache.cache import Cache
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.cache.requests import FRACTION
from kuberth.pods.fastpath.ranking import Ranking
from kuberth.pods.pools.table import Pools

# Fewer copies than this are quicker one at a time.
_FEW_COPIES = 8
_looks = attrgetter("signature", "requests")


def assume_while_they_fit(
    pods: Iterable[PodInfo], cache: Cache, ranking_of: Callable[[PodInfo], Ranking]
) -> Iterator[int]:
    """Bind each pod to its best node in its own pool, and yield the rows.

    It stops before the first pod that needs more than that: one that does not fit, has a
    nomination, or has something for a plugin to reserve or choose.
    """
    pools, signature = cache.index(Pools), None
    for (its, requests), alike in groupby(pods, _looks):
        for copies, pod in enumerate(alike):
            if its is not signature:
                signature, ranking, home = its, ranking_of(pod), pools.home(its)
                if ranking.rules.reservers or ranking.rules.is_for_one_pod:
                    return
            if FRACTION in requests.held or pod in cache.nominated:
                return
            if copies == _FEW_COPIES and ranking.can_repeat():
                rest = [pod, *alike]  # noqa: B031 - takes what the inner loop has left
                rows = list(islice(ranking.repeat(pod, home), len(rest)))
                cache.bind_batch(rest[: len(rows)], rows)
                yield from rows
                if len(rows) < len(rest):
                    return
            elif (row := ranking.evaluate(pod).best(home)) is None:
                return
            else:
                cache.bind(pod, row)
                yield row
