import pytest

from kuberth import PodPlugin, Reject
from kuberth.objects.storage import SELECTED_NODE
from kuberth.pods.loop.actions import Bind, ClearNomination, Evict, PreBind, Refuse
from tests import builders as b
from tests.builders import HOSTNAME, node, pod
from tests.pods.loop.driver import Driver, names

LEAVING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
BLOCKER = pod("blocker", "4", on="a", labels={"app": "x"})


def test_pods_go_by_priority_and_then_by_age():
    def made(name, minute, **spec):
        return pod(name, meta={"creationTimestamp": f"2026-01-01T00:0{minute}:00Z"}, **spec)

    driver = Driver(node("a"), made("late", 2), made("early", 1), made("urgent", 3, priority=9))
    assert list(driver.binds()) == ["urgent", "early", "late"]


def test_other_schedulers_pods_hold_room_and_are_not_placed():
    theirs = {"schedulerName": "theirs"}
    driver = Driver(node("a"), pod("there", "3", on="a", **theirs), pod("waits", **theirs))
    driver.show(pod("ours", "2"))
    assert driver.only(Refuse).pod.pod.name == "ours"


def test_a_pod_holds_its_room_until_its_binding_fails():
    driver = Driver(node("a"), pod("first", "4"), pod("second", "4"))
    bind = driver.only(Bind)
    driver.show(pod("first", "4", meta={"annotations": {"edited": "yes"}}))
    assert driver.binds(after=20) == {}
    driver.fail(bind)
    assert driver.binds() == {"second": "a"}


def test_a_pod_that_another_binds_elsewhere_gives_its_room_back():
    driver = Driver(node("a"), node("b", taints=["k:NoSchedule"]), pod("p", "4"), pod("q", "4"))
    assert driver.binds() == {"p": "a"}
    driver.show(pod("p", "4", on="b"))
    assert driver.binds(after=1) == {"q": "a"}


def test_a_failure_does_not_touch_a_new_pod_of_the_same_name():
    driver = Driver(node("a"), pod("p", "4"))
    old = driver.only(Bind)
    driver.show(pod("p", "4", meta={"uid": "again"}))
    assert driver.binds() == {"p": "a"}
    driver.fail(old)
    assert driver.stage("p") == "placed"


def test_a_pod_that_is_deleted_while_binding_is_not_tried_again():
    driver = Driver(node("a"), pod("p", "4"), pod("q", "4"))
    bind = driver.only(Bind)
    driver.show(pod("p", "4", meta=LEAVING))
    assert driver.binds(after=5) == {}
    driver.fail(bind)
    assert driver.binds(after=20) == {"q": "a"}


def test_backoff_doubles_up_to_its_limit():
    driver = Driver(node("a"), pod("p"))
    bind = driver.only(Bind)
    for seconds in (1, 2, 4, 8, 10, 10):
        driver.fail(bind)
        assert driver.binds(after=seconds - 0.25) == {}
        bind = driver.only(Bind, after=0.25)


@pytest.mark.parametrize(
    ("world", "waiting", "shown", "deleted"),
    [
        ([], {}, [node("a")], []),
        ([node("a", "0")], {}, [node("a")], []),
        ([node("a", taints=["k:NoSchedule"])], {}, [node("a")], []),
        ([node("a", unschedulable=True)], {}, [node("a")], []),
        ([node("a")], {"nodeSelector": {"k": "v"}}, [node("a", labels={"k": "v"})], []),
        ([node("a"), BLOCKER], {}, [], [BLOCKER]),
        ([node("a"), BLOCKER], {}, [pod("blocker", "1", on="a")], []),
        ([node("a"), BLOCKER], {}, [BLOCKER | {"status": {"phase": "Succeeded"}}], []),
        (
            [node("a", "8"), BLOCKER],
            {"affinity": b.apart(b.pod_term(HOSTNAME, "x"))},
            [pod("blocker", "4", on="a")],
            [],
        ),
        ([node("a", "8")], {"affinity": b.near(b.pod_term(HOSTNAME, "x"))}, [BLOCKER], []),
        (
            [node("a", "8"), node("full", "0"), BLOCKER],
            {"labels": {"app": "x"}, "topologySpreadConstraints": [b.spread(HOSTNAME, "x")]},
            [],
            [node("full")],
        ),
        ([node("a"), b.volume("v")], {"claims": ["c"]}, [b.claim("c", bound_to="v")], []),
        ([node("a")], {"schedulingGates": [{"name": "g"}]}, [pod("p", "1")], []),
        (
            [node("a", taints=["k:NoSchedule"])],
            {},
            [pod("p", "1", tolerations=[{"operator": "Exists"}])],
            [],
        ),
    ],
)
def test_a_change_that_could_help_wakes_the_pod(world, waiting, shown, deleted):
    driver = Driver(*world, pod("p", "1", **waiting))
    assert driver.binds() == {}
    assert driver.run(after=30) == []
    driver.show(*shown)
    driver.delete(*deleted)
    assert driver.binds() == {"p": "a"}


def test_a_change_that_cannot_help_wakes_nothing_until_five_minutes_have_passed():
    driver = Driver(node("a"), BLOCKER, pod("p", "1"))
    driver.run()
    driver.show(
        node("a", images={"app": 1}),
        b.service("x"),
        b.volume("v"),
        BLOCKER | {"status": {"phase": "Running"}},
        pod("newcomer", on="a"),
        pod("p", "1", status={"conditions": [{"type": "PodScheduled", "status": "False"}]}),
    )
    assert driver.run(after=299) == []
    assert driver.refusal(after=1).cause == "Unschedulable"


def test_a_plugins_kind_wakes_the_pods_that_it_rejected():
    class Permitted(PodPlugin):
        kinds = ["Permit.example.com"]

        def filter(self, pod, nodes):
            yield Reject(not nodes.objects("Permit.example.com"), "node(s) had no permit")

    driver = Driver(node("a"), pod("p"), plugins=[Permitted])
    assert "had no permit" in driver.refusal().message
    driver.show(b.resource("example.com/v1", "Permit", "one"))
    assert driver.binds(after=1) == {"p": "a"}


def test_what_is_not_modelled_is_an_error_so_that_no_autoscaler_adds_nodes():
    refusal = Driver(node("a"), pod("p", workloadRef={"name": "w"})).refusal()
    assert refusal.cause == "SchedulerError"
    assert "not modelled" in refusal.message


def test_pods_that_came_before_their_node_hold_its_room():
    driver = Driver(BLOCKER)
    for _ in range(2):
        driver.delete(node("a"))
        driver.show(node("a"), pod("p", "1"))
        assert "Insufficient cpu" in driver.refusal(after=10).message


class TestPreemption:
    def start(self):
        other = pod("other", "4", on="b", priority=1)
        driver = Driver(node("a"), node("b"), BLOCKER, other, pod("p", "4", priority=5))
        return driver, driver.only(Evict)

    def test_it_waits_for_its_victims_and_evicts_no_others(self):
        driver, evict = self.start()
        assert (evict.node, names(evict)) == ("a", ["blocker"])
        driver.show(node("tiny", "1"), BLOCKER | {"status": {"phase": "Running"}})
        assert "terminating pod on the nominated node" in driver.refusal(after=10).message
        driver.delete(BLOCKER)
        assert driver.binds(after=10) == {"p": "a"}

    def test_the_room_is_kept_from_lesser_pods_and_taken_as_soon_as_it_is_free(self):
        driver, _ = self.start()
        driver.show(pod("blocker", "1", on="a", meta=LEAVING), pod("lesser", "3"))
        assert driver.binds() == {}
        driver.delete(BLOCKER)
        assert driver.binds() == {"p": "a"}

    def test_a_greater_pod_takes_the_nomination(self):
        driver, _ = self.start()
        driver.show(pod("greater", "4", priority=9))
        actions = driver.run()
        assert [a.pod.pod.name for a in actions if isinstance(a, ClearNomination)] == ["p"]
        assert [a.nominated for a in actions if isinstance(a, Refuse)] == ["a"]

    def test_a_failed_eviction_is_made_again(self):
        driver, evict = self.start()
        driver.fail(evict)
        assert names(driver.only(Evict, after=1)) == ["blocker"]

    def test_a_late_failure_leaves_a_binding_in_flight_alone(self):
        driver, evict = self.start()
        driver.show(node("c"))
        assert driver.binds(after=1) == {"p": "c"}
        driver.fail(evict)
        assert driver.stage("p") == "placed"


class TestVolumes:
    def start(self, *more):
        world = node("a"), b.storage_class(), b.claim("c"), pod("p", claims=["c"])
        driver = Driver(*world, *more)
        return driver, driver.only(PreBind)

    def test_the_pod_is_bound_once_its_claim_is(self):
        driver, action = self.start()
        assert action.changes[0].new.metadata.annotations == {SELECTED_NODE: "a"}
        assert driver.binds(after=100) == {}
        driver.show(b.volume("v", on="a"), b.claim("c", bound_to="v"))
        assert driver.binds() == {"p": "a"}

    @pytest.mark.parametrize(
        ("shown", "deleted", "after", "problem"),
        [
            ([b.claim("c")], [], 0, 'provisioning failed for PVC "c"'),
            ([b.volume("v", on="b"), b.claim("c", bound_to="v")], [], 0, "node affinity"),
            ([], [b.claim("c")], 0, "not found"),
            ([], [node("a")], 0, "does not exist any more"),
            ([], [], 600, "deadline exceeded"),
        ],
    )
    def test_the_wait_can_fail(self, shown, deleted, after, problem):
        driver, _ = self.start()
        driver.show(*shown)
        driver.delete(*deleted)
        refusal = next(each for each in driver.run(after) if isinstance(each, Refuse))
        assert problem in refusal.result.message

    def test_a_volume_that_could_not_be_marked_is_free_again(self):
        local = b.storage_class(provisioner="kubernetes.io/no-provisioner")
        driver, action = self.start(b.volume("v"), local)
        driver.show(b.claim("d"), pod("q", claims=["d"]))
        assert "available persistent volumes" in driver.refusal().message
        driver.now += 1
        driver.fail(action)
        assert driver.only(PreBind).pod.pod.name == "q"


def test_a_standby_takes_over_the_leaders_nomination():
    victim = pod("victim", "4", on="a", priority=5)
    driver = Driver(node("a"), victim, pod("p", "4", priority=9))
    preempted = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
    victim["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    driver.show(victim | {"status": {"conditions": [preempted]}})
    driver.show(pod("p", "4", priority=9, status={"nominatedNodeName": "a"}))
    driver.show(node("b"), pod("cheaper", "4", on="b"))
    assert not any(isinstance(each, Evict) for each in driver.run())


def test_a_fault_in_the_engine_stops_only_its_pod(monkeypatch):
    driver = Driver(node("a"), pod("bad"), pod("good"))
    decide = driver.scheduler.schedule_one
    monkeypatch.setattr(
        driver.scheduler,
        "schedule_one",
        lambda info, reach: 1 / 0 if info.pod.name == "bad" else decide(info, reach),
    )
    assert driver.binds() == {"good": "a"}
    assert "ZeroDivisionError" in driver.warnings[0]
