"""What a new node brings with it: DaemonSet pods, which quotas count, and only lasting taints."""

import pytest

import kuberth
from tests import builders as b

STARTING = {"key": "example.com/starting", "effect": "NoSchedule"}


def agent(cpu):
    template = {"metadata": {"labels": {"app": "agent"}}, "spec": b.pod_spec(cpu)}
    spec = {"selector": b.selector(app="agent"), "template": template}
    return b.new(b.resource("apps/v1", "DaemonSet", "agent", "default", spec=spec))


@pytest.mark.parametrize(("hard", "refused"), [("12", 0), ("11", 1), ("10", 2)])
def test_a_quota_must_let_in_the_daemons_of_the_new_nodes(hard, refused):
    quota = b.resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"cpu": hard}})
    world = kuberth.load(b.node("a", "4"), quota, agent("1"), b.new(b.deployment("web", 3, "3")))
    answer = kuberth.size(world)
    assert (answer.count, len(answer.unplaced), answer.feasible) == (2, refused, not refused)
    assert all("exceeded quota: q" in each.message for each in answer.unplaced)


def node_pool(**spec):
    return b.resource("karpenter.sh/v1", "NodePool", "p", spec={"template": {"spec": spec}})


def starting():
    labels = {"karpenter.sh/nodepool": "p"}
    return b.node("a", "4", labels=labels, taints=["example.com/starting:NoSchedule"])


def test_a_copy_loses_its_node_pools_startup_taints():
    pod = b.pod("p", "3")
    assert (
        kuberth.size(kuberth.load(starting(), node_pool(startupTaints=[STARTING]), pod)).count == 1
    )
    for pool in node_pool(), node_pool(startupTaints=[STARTING], taints=[STARTING]):
        assert not kuberth.size(kuberth.load(starting(), pool, pod)).feasible


def test_a_copy_pays_for_the_daemons_that_come_once_it_has_started():
    pods = (b.pod(f"p{n}", "2", tolerations=[{"operator": "Exists"}]) for n in range(4))
    world = kuberth.load(starting(), node_pool(startupTaints=[STARTING]), agent("1"), *pods)
    assert kuberth.size(world).count == 2


def test_a_node_pool_with_a_bad_taint_is_an_error():
    with pytest.raises(kuberth.InputError, match=r"NodePool.*startupTaints"):
        kuberth.size(kuberth.load(starting(), node_pool(startupTaints=[{"key": 1}])))
