"""What a live controller relies on: triggers, patches, estimates and assumptions."""

from datetime import UTC, datetime, timedelta

import pytest

from kuberth.framework.fleet.views import patched, view_of
from kuberth.karmada.binding import Binding
from kuberth.karmada.estimates import Estimates
from kuberth.karmada.triggers import Trigger, may_take_more
from kuberth.karmada.writes import spec_patch, status_patch
from tests.karmada.fleets import DUPLICATED, EVEN, binding, cluster, only, scheduler, typed

NOW = datetime(2026, 1, 1, tzinfo=UTC)
FLEET = [cluster("a", 4), cluster("b", 8)]


def changed(before, *patches):
    return view_of(patched(before, *patches), Binding)


def settled(made, manifest):
    before = typed(manifest)
    outcome = made.decide(before)
    return changed(before, spec_patch(before, outcome), status_patch(before, outcome, NOW))


def terms(*names):
    return [only(name) | {"affinityName": name[0]} for name in names]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, None),
        ({"replicas": 5}, Trigger.SCALE),
        ({"placement": {"clusterTolerations": [{"key": "x"}]}}, Trigger.PLACEMENT),
        ({"placement": {"clusterAffinities": terms("a2", "b")}}, Trigger.PLACEMENT),
        ({"placement": {"clusterAffinities": terms("a", "c")}}, None),
        ({"rescheduleTriggeredAt": "2026-01-01T00:00:01Z"}, Trigger.REQUEST),
        ({"rescheduleTriggeredAt": "2026-01-01T00:00:00Z"}, None),
        ({"replicaRequirements": {"resourceRequest": {"cpu": "100"}}}, None),
    ],
)
def test_triggers(spec, expected):
    made = scheduler(FLEET)
    before = settled(made, binding(clusterAffinities=terms("a", "b")))
    assert made.trigger(changed(before, {"spec": spec})) is expected


@pytest.mark.parametrize(
    ("fields", "gates", "expected"),
    [
        ({"meta": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}, [], Trigger.LOST_CLUSTER),
        ({"ready": "False"}, [], None),
        ({"ready": "False"}, ["Failover"], Trigger.LOST_CLUSTER),
    ],
)
def test_losing_a_cluster(fields, gates, expected):
    made = scheduler(FLEET, *gates)
    placed = settled(made, binding())
    made.cache.set_cluster(typed(cluster("a", **fields)))
    assert made.trigger(placed) is expected


@pytest.mark.parametrize(
    "manifest", [binding(), binding(4, DUPLICATED), binding(99), binding(clusterAffinity=only("x"))]
)
def test_deciding_again_writes_nothing(manifest):
    made = scheduler(FLEET)
    placed = settled(made, manifest)
    outcome = made.decide(placed)
    assert spec_patch(placed, outcome) == status_patch(placed, outcome, NOW + timedelta(1)) == {}


def test_the_status_keeps_other_conditions():
    other = {"type": "FullyApplied", "status": "True", "reason": "Done", "message": ""}
    before = typed(binding(status={"conditions": [other]}))
    status = status_patch(before, scheduler(FLEET).decide(before), NOW, generation=7)["status"]
    assert [status["conditions"][0], status["conditions"][1]["reason"]] == [other, "Success"]
    assert status["schedulerObservedGeneration"] == 7
    assert status["lastScheduledTime"] == "2026-01-01T00:00:00Z"


def test_estimators_are_asked_only_what_matters_and_can_only_lower_the_room():
    made = scheduler([*FLEET, cluster("c")])
    wanted = typed(binding(clusterAffinities=terms("a", "b")))
    assert made.inquiry(wanted).clusters == ["a", "b"]
    assert made.inquiry(typed(binding(4, EVEN))) is None
    answers = {"a": 1, "b": 50, "c": -1, "gone": 3}
    assert made.room(wanted, Estimates(answers)).tolist() == [1, 8, 10]
    assert made.room(wanted, Estimates(answers, are_exact=True)).tolist() == [1, 50, 10]


def test_a_placement_holds_room_until_it_is_healthy_or_old():
    made, first = (
        scheduler(FLEET, "SchedulingOvercommitProtection"),
        typed(binding(6, name="first")),
    )
    second = typed(binding())
    made.cache.assume(first, made.decide(first), NOW)
    made.cache.set_cluster(typed(cluster("a", 5)))
    assert made.room(second).tolist() == [3, 4]
    assert made.inquiry(second).assumed["b"][0].components[0].replicas == 4
    healthy = {"aggregatedStatus": [{"clusterName": "a", "health": "Healthy"}]}
    made.cache.set_binding(changed(first, {"status": healthy}))
    made.cache.expire(NOW + timedelta(minutes=5))
    assert made.room(second).tolist() == [5, 4]
    made.cache.expire(NOW + timedelta(minutes=6))
    assert made.room(second).tolist() == [5, 8]


def test_which_changes_may_let_a_binding_in():
    before = typed(cluster("a", 4))
    afters = cluster("a", 5), cluster("a", 4, labels={"x": "y"}), cluster("a", 4), cluster("a", 3)
    assert [may_take_more(before, typed(each)) for each in afters] == [True, True, False, False]
