import asyncio
import random
from collections import Counter

from kuberth.kube.workqueue import WorkQueue
from tests.kube.helpers import running, until


async def test_a_key_waits_once_and_the_earliest_delay_counts():
    queue, done = WorkQueue("test"), []

    async def reconcile(key):
        done.append(key)

    for key, after in ("late", 3600), ("a", 0), ("b", 0), ("a", 0), ("late", 0.01), ("late", 60):
        queue.add(key, after)
    assert len(queue) == 2
    async with running(queue.run(reconcile, workers=1)):
        await until(lambda: "late" in done)
    assert done == ["a", "b", "late"]


async def test_no_change_is_lost_and_no_key_has_two_workers():
    dice, queue = random.Random(0), WorkQueue("test")
    wanted, reached, busy, overlaps = Counter(), Counter(), set(), []

    async def reconcile(key):
        overlaps.extend(busy & {key})
        busy.add(key)
        seen = wanted[key]
        await asyncio.sleep(dice.random() / 1000)
        busy.discard(key)
        if dice.random() < 0.1:
            raise RuntimeError
        reached[key] = seen

    async with running(queue.run(reconcile, workers=4)):
        for _ in range(500):
            wanted[key := dice.randrange(6)] += 1
            queue.add(key)
            await asyncio.sleep(dice.choice([0, 0, 0.001]))
        await until(lambda: reached == wanted)
    assert not overlaps
    assert queue.retries
