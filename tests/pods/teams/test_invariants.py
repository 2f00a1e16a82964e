"""Random arrivals, departures and edits of pools, judged by plain sums of the tests' own."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from kuberth.api.setup import set_up
from kuberth.pods.batch import Batch
from kuberth.pods.loop.actions import Bind, Evict
from kuberth.pods.loop.pool_report import pool_report
from kuberth.pods.scheduler import Scheduler
from tests import builders as b
from tests.pods.crowds import loaded
from tests.pods.loop.driver import Driver
from tests.pods.teams.teams import GROUP, POOL, gang, group, node, pod, pool

TEAMS, CPUS = "abc", 4
NODES = [f"{team}{n}" for team in TEAMS + "x" for n in range(2)]
SWITCHES = "disablePreemption", "disableBorrowing", "disableSharing"


def name_of(obj):
    return obj["metadata"]["name"]


def cpu_of(obj):
    return int(obj["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def gang_of(obj):
    return obj["metadata"].get("labels", {}).get(GROUP)


def random_pool(rng, name):
    lenders = rng.sample([*TEAMS, ""], rng.choice([0, 0, 1, 2]))
    switches = {each: rng.random() < 0.2 for each in SWITCHES}
    shares = {"weight": rng.choice([1, 1, 2, 5]), "reclaimFairShare": rng.random() < 0.6}
    return pool(name, borrowingPools=lenders, **switches, **shares)


def random_job(rng, name, home=None):
    home = home or rng.choice([*TEAMS, None])
    cpu, priority = str(rng.randint(1, 4)), rng.choice([0, 5, 9])
    if rng.random() < 0.6:
        return [pod(name, home, cpu, priority=priority)]
    size = rng.randint(2, 4)
    return gang(f"{name}-", size, home, cpu, rng.randint(2, size), priority=priority)


class Story:
    """Stands in for the API server, and for controllers that make evicted pods again."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pools = {name: random_pool(self.rng, name) for name in TEAMS}
        self.pods, self.least, self.evictions = {}, {}, 0
        self.driver = Driver(*map(node, NODES), *self.pools.values())

    def submit(self, job):
        for obj in job:
            self.driver.show(obj)
            if obj["kind"] == "Pod":
                self.pods[name_of(obj)] = obj
            else:
                self.least[name_of(obj)] = obj["spec"]["minMember"]

    def change(self, step):
        rng, driver, roll = self.rng, self.driver, self.rng.random()
        if roll < 0.6:
            self.submit(random_job(rng, f"j{step}"))
        elif roll < 0.8 and self.pods:
            job = rng.choice(list(self.pods)).partition("-")[0]
            driver.delete(
                *(self.pods.pop(n) for n in list(self.pods) if n.partition("-")[0] == job)
            )
        elif roll < 0.85 and self.pools:
            driver.delete(self.pools.pop(rng.choice(list(self.pools))))
        else:
            name = rng.choice(TEAMS)
            self.pools[name] = random_pool(rng, name)
            driver.show(self.pools[name])

    def settle(self):
        for _ in range(40):
            actions = [each for each in self.driver.run(after=11) if isinstance(each, Bind | Evict)]
            if not actions:
                return
            for action in actions:
                if isinstance(action, Bind):
                    obj = self.pods[action.pod.pod.name]
                    assert self.may_use(self.home(obj), self.pool_of(action.node))
                    obj["spec"]["nodeName"] = action.node
                    self.driver.show(obj)
            victims = (v for each in actions if isinstance(each, Evict) for v in each.victims)
            for victim in (each for each in victims if not each.pod.terminating):
                self.driver.delete(obj := self.pods[victim.pod.name])
                del obj["spec"]["nodeName"]
                self.evictions += 1
                obj["metadata"]["uid"] = f"again-{self.evictions}"
                self.driver.show(obj)
        pytest.fail("evictions do not come to an end")

    def home(self, obj):
        name = obj["metadata"]["annotations"].get(POOL)
        return name if name in self.pools else ""

    def pool_of(self, name):
        return name[0] if name[0] in self.pools else ""

    def may_use(self, home, host):
        if home == host or not home:
            return home == host
        terms = self.pools[home]["spec"]
        shares = not host or not self.pools[host]["spec"]["disableSharing"]
        return (
            shares and not terms["disableBorrowing"] and host in (terms["borrowingPools"] or [host])
        )

    def check(self):
        bound = [obj for obj in self.pods.values() if "nodeName" in obj["spec"]]
        used, owned, sums = Counter(), Counter(), Counter()
        for obj in bound:
            on, home, cpu = obj["spec"]["nodeName"], self.home(obj), cpu_of(obj)
            used[on] += cpu
            owned[on] += cpu * (home == self.pool_of(on))
            sums[home, self.pool_of(on)] += cpu * 1000
        assert max(used.values(), default=0) <= CPUS
        running = Counter(map(gang_of, bound))
        assert all(running[name] == 0 or running[name] >= n for name, n in self.least.items())

        for obj in (each for each in self.pods.values() if each not in bound):
            home, name = self.home(obj), gang_of(obj)
            if home and not self.pools[home]["spec"]["disablePreemption"]:
                slots = sum((CPUS - owned[on]) // cpu_of(obj) for on in NODES if on[0] == home)
                assert slots < (self.least[name] if name and not running[name] else 1)

        for account in pool_report(self.driver.loop, None).accounts[1:]:
            name = account.name
            assert account.deserved["cpu"] == sums[name, name]
            assert account.shared["cpu"] == sum(n for (h, at), n in sums.items() if h != at == name)
            assert account.borrowed["cpu"] == sum(
                n for (h, at), n in sums.items() if name == h != at
            )
            assert (
                account.free["cpu"] == sum(CPUS - used[on] for on in NODES if on[0] == name) * 1000
            )


@pytest.mark.parametrize("seed", range(40))
def test_invariants_hold_whenever_the_scheduler_has_settled(seed):
    story = Story(seed)
    for step in range(0, 60, 2):
        story.change(step)
        story.change(step + 1)
        story.settle()
        story.check()


@pytest.mark.parametrize("seed", range(5))
def test_evictions_come_to_an_end_when_every_pool_reclaims_its_share(seed):
    story = Story(seed)
    story.driver.show(
        *(node(f"x{n}") for n in range(2, 8)),
    )
    for step, home in enumerate(TEAMS * 2):
        story.pools[home] = pool(home, reclaimFairShare=True, weight=story.rng.choice([1, 2]))
        story.pools[home]["spec"] |= dict.fromkeys(SWITCHES, False) | {"borrowingPools": []}
        story.driver.show(story.pools[home])
        for number in range(8):
            story.submit(random_job(story.rng, f"j{step}n{number}", home))
        story.settle()
    assert story.evictions
    running = Counter(gang_of(obj) for obj in story.pods.values() if "nodeName" in obj["spec"])
    assert not any(0 < running[name] < least for name, least in story.least.items())


@pytest.mark.parametrize("seed", range(30))
def test_offline_gangs_are_whole_and_the_fast_path_changes_nothing(seed):
    rng = random.Random(seed)
    objects = [*map(node, NODES), *(random_pool(rng, name) for name in TEAMS)]
    objects += [pod(f"on-{name}", rng.choice(TEAMS), "2", on=name) for name in NODES]
    objects += [pod(f"run-{n}", "a", "100m") for n in range(12)]
    objects += [obj for n in range(12) for obj in random_job(rng, f"j{n}")]
    settings = set_up(None, (), {}, None, None, print).settings
    quick, plain = (
        Batch(Scheduler(loaded(objects), replace(settings, fast_path=each), print)).run()
        for each in (True, False)
    )
    assert quick == plain
    assert len(quick) == sum(o["kind"] == "Pod" and "nodeName" not in o["spec"] for o in objects)
    running = Counter(each.name.rstrip("0123") for each in quick if each.node)
    for own in (obj for obj in objects if obj["kind"] == "PodGroup"):
        assert not 0 < running[name_of(own)] < own["spec"]["minMember"]


@pytest.mark.parametrize("seed", range(30))
def test_the_fast_path_chooses_the_victims_that_the_plain_pass_does(seed):
    rng = random.Random(seed)
    objects = [*map(node, NODES), *map(pool, TEAMS)]
    slots = rng.sample(NODES * CPUS, len(NODES) * CPUS)
    for n in range(4):
        home, name = rng.choice(TEAMS), f"old{n}-"
        objects.append(group(name, rng.randint(1, 7)))
        for member, on in enumerate(slots[n::4]):
            priority = rng.choice([0, 0, 0, 0, 5])
            objects.append(pod(f"{name}{member}", home, "1", gang=name, on=on, priority=priority))
    objects += [obj for n in range(10) for obj in random_job(rng, f"j{n}")]
    settings = set_up(None, (), {}, None, None, print).settings
    kept = Batch(Scheduler(loaded(objects), settings, print)).run()
    assert any(each.victims for each in kept)
    plain = Scheduler(loaded(objects), replace(settings, fast_path=False), print)
    assert Batch(plain).run() == kept


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_path_reclaims_the_pods_that_the_plain_pass_does(seed):
    rng = random.Random(seed)
    objects = [*map(node, NODES), b.budget("db", rng.randint(0, 3))]
    objects += [pool(name, weight=rng.choice([1, 2]), reclaimFairShare=True) for name in "apqrs"]
    slots = rng.sample(NODES * CPUS, len(NODES) * CPUS)
    for n in range(8):
        home, priority = rng.choice("pq"), rng.choice([0, 5])
        job = gang(f"old{n}-", 4, home, "1", rng.randint(1, 4), slots[n::8], priority=priority)
        for member in job[1:] if rng.random() < 0.3 else ():
            member["metadata"]["labels"]["app"] = "db"
        objects += job
    objects += [obj for n in range(12) for obj in random_job(rng, f"j{n}", rng.choice("rs"))]
    objects += [pod(f"small{n}", rng.choice("rs"), "1") for n in range(12)]
    settings = set_up(None, (), {}, None, None, print).settings
    kept = Batch(Scheduler(loaded(objects), settings, print)).run()
    assert any(each.victims for each in kept)
    plain = Scheduler(loaded(objects), replace(settings, fast_path=False), print)
    assert Batch(plain).run() == kept
