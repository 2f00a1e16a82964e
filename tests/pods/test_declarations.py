"""What follows from a built-in plugin's declarations: sharing, invalidation and hints."""

from dataclasses import replace

import pytest

from kuberth.api.setup import set_up
from kuberth.objects.decode import from_manifest
from kuberth.objects.policy import Service
from kuberth.objects.storage import PersistentVolumeClaim
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import FilterPlugin
from kuberth.pods.framework.profile import Profile
from kuberth.pods.framework.status import Rejection
from kuberth.pods.scheduler import Scheduler
from tests import builders as b
from tests.pods.crowds import loaded
from tests.pods.loop.driver import Driver


class ClaimLabel(FilterPlugin):
    """A whole rule: a pod's nodes need the label that its first claim has."""

    KINDS = (PersistentVolumeClaim.GROUP_KIND,)

    def __init__(self):
        super().__init__(None, Features())
        self.prepared = []

    def read(self, pod):
        return next(((pod.namespace, name) for name in pod.claims), None)

    def prepare_filter(self, wanted, lister):
        self.prepared.append(wanted[1])
        claim = lister.get(PersistentVolumeClaim, wanted[1], wanted[0])
        tier = claim.metadata.labels["tier"]
        return [Rejection(~lister.labels["tier"].among([tier]), "wrong tier", unresolvable=True)]


def claim(name, tier):
    return b.claim(name, meta={"labels": {"tier": tier}})


def settings_with(plugin):
    settings = set_up(None, (), {}, None, None, print).settings
    return replace(settings, profiles=[Profile("default-scheduler", [plugin])])


NODES = b.node("fast", labels={"tier": "fast"}), b.node("slow", labels={"tier": "slow"})


@pytest.fixture
def tiers():
    pods = [b.pod(f"{n}{i}", claims=[n], labels={"i": str(i)}) for n in "xy" for i in (1, 2)]
    plugin, world = ClaimLabel(), loaded([*NODES, claim("x", "fast"), claim("y", "slow"), *pods])
    scheduler = Scheduler(world, settings_with(plugin), print)

    def nodes():
        plugin.prepared.clear()
        rows = [scheduler.schedule_one(pod).row for pod in scheduler.pending]
        return [None if row is None else scheduler.cache.nodes.names[row] for row in rows]

    assert nodes() == ["fast", "fast", "slow", "slow"]
    return scheduler.cache, plugin, nodes


def test_pods_of_which_a_plugin_reads_the_same_share_its_rule(tiers):
    assert tiers[1].prepared == ["x", "y"]


def test_a_change_to_one_claim_redoes_only_the_rule_that_read_it(tiers):
    cache, plugin, nodes = tiers
    cache.apply([from_manifest(claim("x", "slow"))])
    assert (nodes(), plugin.prepared) == (["slow"] * 4, ["x"])


@pytest.mark.parametrize(
    ("node", "redone"),
    [
        (b.node("fast", "64", labels={"tier": "fast"}), []),
        (b.node("fast", labels={"tier": "fast"}, taints=["k:NoSchedule"], images={"a": 1}), []),
        (b.node("fast", labels={"tier": "other"}), ["x", "y"]),
    ],
)
def test_a_change_to_a_node_redoes_only_the_rules_that_read_that_part(tiers, node, redone):
    cache, plugin, nodes = tiers
    cache.apply([from_manifest(node)])
    assert (nodes()[0], plugin.prepared) == (None if redone else "fast", redone)


def test_a_plugin_cannot_read_a_kind_that_it_has_not_declared():
    class Nosy(ClaimLabel):
        def prepare_filter(self, wanted, lister):
            return lister.get(Service, "web", "default")

    scheduler = Scheduler(loaded([*NODES, b.pod("p", claims=["x"])]), settings_with(Nosy()), print)
    with pytest.raises(LookupError, match="Service is not among the kinds"):
        scheduler.schedule_one(scheduler.pending[0])


def test_a_signature_has_nothing_in_which_its_pods_differ():
    pods = [
        b.pod(name, cpu, on=on, meta={"annotations": {"note": name}}, volumes=[{"name": name}])
        for name, cpu, on in (("p", "1", None), ("q", "2", "fast"))
    ]
    cache = Scheduler(loaded(NODES), settings_with(ClaimLabel()), print).cache
    first, second = (cache.pod_info(from_manifest(each)).signature for each in pods)
    assert first is second
    meta, spec = first.metadata, first.spec
    assert not any([meta.name, meta.uid, meta.annotations, spec.volumes, spec.node_name])
    assert not spec.containers[0].resources.requests


def test_a_refused_pod_is_woken_by_the_kinds_that_its_plugin_declares():
    waiting = claim("x", "none"), b.pod("p", claims=["x"])
    driver = Driver(*NODES, *waiting, settings=settings_with(ClaimLabel()))
    assert PersistentVolumeClaim.GROUP_KIND in driver.live.kinds
    assert driver.binds() == {}
    driver.show(b.service("web"))
    assert driver.run(after=30) == []
    driver.show(claim("x", "slow"))
    assert driver.binds() == {"p": "slow"}
