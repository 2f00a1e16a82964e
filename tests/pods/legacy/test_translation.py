"""ai-scheduler's configuration is judged by the decisions that it gives."""

import random
import re
import warnings

import pytest
from msgspec import to_builtins

import kuberth
from kuberth.api.configuration import read_configuration
from tests import builders as b

GENERAL = {"name": "GeneralPredicates"}
LEAST = {"name": "LeastRequestedPriority", "weight": 1}
BINDER = {"urlPrefix": "http://127.0.0.1:1", "bindVerb": "bind"}
UNEVEN = [b.node("busy"), b.node("idle"), b.pod("old", "2", "4Gi", on="busy")]


def policy(**fields):
    return {"apiVersion": "v1", "kind": "Policy", **fields}


def v1alpha1(**fields):
    version = "kubescheduler.config.k8s.io/v1alpha1"
    return {"apiVersion": version, "kind": "KubeSchedulerConfiguration", **fields}


def named(*names):
    return [{"name": name} for name in names]


def weighted(**weights):
    return [{"name": name, "weight": weight} for name, weight in weights.items()]


def custom(name, weight=None, **argument):
    return {"name": name, "argument": argument} | ({"weight": weight} if weight else {})


def explain(config, *objects, pod=None):
    world = kuberth.load(*objects, pod or b.pod("new", "1", "2Gi"))
    return kuberth.explain(world, "Pod/default/new", config=config)


def resolve(config):
    said = []
    return read_configuration(config, said.append).resolve(said.append), said


@pytest.mark.parametrize(
    ("provider", "node"), [("DefaultProvider", "idle"), ("ClusterAutoscalerProvider", "busy")]
)
def test_a_provider_spreads_or_packs(provider, node):
    config = v1alpha1(algorithmSource={"provider": provider})
    assert explain(config, *UNEVEN).decision.node == node


def test_lists_left_out_are_the_default_providers_and_empty_ones_are_empty():
    assert explain(policy(), *UNEVEN) == explain(v1alpha1(), *UNEVEN)
    assert explain(policy(), *UNEVEN).candidates["idle"].scores["TaintToleration"] == 100
    assert not explain(policy(priorities=[]), *UNEVEN).candidates["idle"].total


@pytest.mark.parametrize(("weight", "node"), [(1, "busy"), (3, "idle")])
def test_weights_decide(weight, node):
    wish = b.node_affinity(preferred=[(1, b.node_term(b.HOSTNAME, "In", "busy"))])
    config = policy(priorities=weighted(LeastRequestedPriority=weight, NodeAffinityPriority=1))
    found = explain(config, *UNEVEN, pod=b.pod("new", "1", "2Gi", affinity=wish))
    assert found.decision.node == node
    assert found.candidates["busy"].total == 25 * weight + 100


def test_a_curve_keeps_its_shape():
    shape = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
    rising = custom("pack", 2, requestedToCapacityRatioArguments={"shape": shape})
    assert explain(policy(priorities=[rising]), *UNEVEN).candidates["busy"].total == 150
    falling = weighted(RequestedToCapacityRatioPriority=2)
    assert explain(policy(priorities=falling), *UNEVEN).candidates["busy"].total == 50


PORT = {"containers": [b.container(ports=[{"containerPort": 80, "hostPort": 80}])]}
DISK = {"volumes": [{"name": "disk", "gcePersistentDisk": {"pdName": "disk"}}]}
OBSTACLES = {
    "PodFitsResources": {"cpu": "9"},
    "PodFitsHostPorts": PORT,
    "PodFitsPorts": PORT,
    "MatchNodeSelector": {"nodeSelector": {"absent": "label"}},
    "MatchInterPodAffinity": {"affinity": b.apart(b.pod_term(b.HOSTNAME, "old"))},
    "NoDiskConflict": DISK,
    "CheckVolumeBinding": {"claims": ["unbound"]},
}
IN_GENERAL = ("PodFitsResources", "PodFitsHostPorts", "PodFitsPorts", "MatchNodeSelector")


@pytest.mark.filterwarnings("ignore:.*can be overfilled")
@pytest.mark.parametrize("name", OBSTACLES)
def test_a_predicate_counts_only_if_listed(name):
    old = b.pod("old", on="only", labels={"app": "old"}, **PORT, **DISK)
    objects = [b.node("only"), old, b.claim("unbound")]

    def fits(config):
        return bool(explain(config, *objects, pod=b.pod("new", **OBSTACLES[name])).decision.node)

    assert not fits(policy())
    assert not fits(policy(predicates=named(name)))
    assert fits(policy(predicates=[]))
    assert fits(policy(predicates=[GENERAL])) == (name not in IN_GENERAL)


@pytest.mark.parametrize(
    ("node", "spec"),
    [
        ({"taints": ["node.kubernetes.io/memory-pressure:NoSchedule"]}, {}),
        ({"unschedulable": True}, {}),
        ({}, {"schedulingGates": named("wait")}),
        ({}, {"topologySpreadConstraints": [b.spread(b.ZONE, "new")]}),
    ],
)
def test_mandatory_and_newer_rules_need_no_listing(node, spec):
    found = explain(policy(predicates=[GENERAL]), b.node("only", **node), pod=b.pod("new", **spec))
    assert found.decision.node is None


def test_labels_presence_requires_or_forbids_each_label():
    nodes = [b.node(name, labels=dict.fromkeys(name, "x")) for name in ("a", "ab", "abc", "c")]
    predicates = [
        GENERAL,
        custom("has", labelsPresence={"labels": ["a", "b"], "presence": True}),
        custom("lacks", labelsPresence={"labels": ["c"]}),
    ]
    found = explain(policy(predicates=predicates), *nodes)
    assert [name for name, each in found.candidates.items() if each.feasible] == ["ab"]


def test_label_preferences_keep_their_proportions():
    nodes = [b.node(name, labels=dict.fromkeys(name, "x")) for name in ("a", "ab", "b", "c")]
    priorities = [
        custom("has", 300, labelPreference={"label": "a", "presence": True}),
        custom("lacks", 100, labelPreference={"label": "b"}),
    ]
    with pytest.warns(kuberth.InputWarning, match="labelPreference"):
        found = explain(policy(priorities=priorities), *nodes)
    totals = {name: each.total / 100 for name, each in found.candidates.items()}
    assert totals == pytest.approx({"a": 400, "ab": 300, "b": 0, "c": 100}, abs=4)


@pytest.mark.parametrize("disabled", [False, True])
def test_preemption_can_be_disabled(disabled):
    objects = [b.node("only"), b.pod("old", "4", on="only")]
    found = explain(
        v1alpha1(disablePreemption=disabled), *objects, pod=b.pod("new", "1", priority=9)
    )
    assert found.decision.victims == (() if disabled else ("default/old",))


@pytest.mark.parametrize(("own", "policys", "node"), [(0, 0, "b"), (50, 0, "a"), (50, 1, "b")])
def test_the_policys_symmetric_weight_overrides_the_configs(tmp_path, own, policys, node):
    term = b.pod_term(b.HOSTNAME, "new")
    objects = [
        *(b.node(name) for name in "ab"),
        b.pod("needs", on="a", affinity=b.near(term)),
        b.pod("likes", on="b", affinity=b.near(preferred=[(10, term)])),
    ]
    path = b.write(tmp_path / "policy.json", policy(hardPodAffinitySymmetricWeight=policys))
    source = {"policy": {"file": {"path": path}}}
    config = v1alpha1(algorithmSource=source, hardPodAffinitySymmetricWeight=own)
    assert explain(config, *objects, pod=b.pod("new", labels={"app": "new"})).decision.node == node


def test_extenders_carry_over_whatever_the_case_of_their_keys():
    extender = {
        "URLPrefix": "https://127.0.0.1:1",
        "BindVerb": "bind",
        "prioritizeVerb": "rank",
        "weight": 5,
        "enableHttps": True,
        "tlsConfig": {"Insecure": True},
        "httpTimeout": 30_000_000_000,
        "managedResources": [{"Name": "example.com/dongle", "ignoredByScheduler": True}],
    }
    (found,) = resolve(policy(extenders=[extender]))[0].extenders
    assert (found.bind_verb, found.weight, found.http_timeout) == ("bind", 5, "30000ms")
    assert found.enable_https
    assert found.tls_config.insecure
    pod = b.pod("new", asks={"example.com/dongle": "1"})
    config = policy(extenders=[extender | {"prioritizeVerb": ""}])
    assert explain(config, b.node("only"), pod=pod).decision.node == "only"


@pytest.mark.parametrize(
    ("config", "name"),
    [
        (policy(priorities=weighted(NodePreferAvoidPodsPriority=10000)), "NodePreferAvoidPods"),
        (policy(priorities=weighted(ResourceLimitsPriority=1)), "ResourceLimitsPriority"),
        (policy(priorities=weighted(EqualPriority=1)), "EqualPriority"),
        (policy(priorities=[custom("z", 1, serviceAntiAffinity={})]), "serviceAntiAffinity"),
        (policy(alwaysCheckAllPredicates=True), "alwaysCheckAllPredicates"),
        (policy(predicates=named("HostName")), "PodFitsResources"),
        (v1alpha1(failureDomains="zone"), "failureDomains"),
        (v1alpha1(leaderElection={"resourceLock": "endpoints"}), "resourceLock"),
        (v1alpha1(healthzBindAddress=":1", metricsBindAddress=":2"), "metricsBindAddress"),
    ],
)
def test_what_is_left_out_is_named(config, name):
    (said,) = resolve(config)[1]
    assert name in said


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        (policy(predicates=named("Typo")), "predicates[0].name: there is no predicate Typo"),
        (policy(priorities=weighted(Typo=1)), "priorities[0].name: there is no priority Typo"),
        (policy(predicates=[custom("z", serviceAffinity={})]), "z uses serviceAffinity"),
        (policy(predicates=[custom("z")]), "predicates[0].argument: needs exactly one of"),
        (policy(priorities=[LEAST | {"weight": 0}]), "priorities[0].weight: must be at least 1"),
        (policy(priorities=[LEAST, *weighted(MostRequestedPriority=1)]), "keep one of Least"),
        (policy(extenders=[BINDER, BINDER]), "extenders: only one may have a bindVerb"),
        (policy(extenders=[BINDER | {"httpTimeout": -1}]), "extenders[0].httpTimeout"),
        (policy(extenders=[7]), "extenders[0]: expected a mapping"),
        (policy(predicate=[]), "predicate: is not a known field"),
        (v1alpha1(algorithmSource={"provider": "Typo"}), "algorithmSource.provider: expected"),
        (v1alpha1(algorithmSource={"policy": {}}), "algorithmSource.policy: needs exactly one"),
        (v1alpha1(algorithmSource={"policy": {"configMap": {"name": "p"}}}), "the ConfigMap p"),
        (v1alpha1(leaderElection={"retryPeriod": "2"}), "leaderElection.retryPeriod"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(config, problem):
    with pytest.raises(kuberth.InputError, match=re.escape(problem)):
        resolve(config)


@pytest.mark.parametrize("seed", range(20))
def test_a_translation_decides_as_its_policy_does(seed):
    dice = random.Random(seed)
    scores = ["MostRequestedPriority", "BalancedResourceAllocation", "SelectorSpreadPriority"]
    config = policy(
        predicates=named(*dice.sample(sorted(OBSTACLES), 3)),
        priorities=weighted(**{name: dice.randint(1, 9) for name in dice.sample(scores, 2)}),
    )
    pod = b.pod("new", **dice.choice(list(OBSTACLES.values())))
    with warnings.catch_warnings(action="ignore"):
        translated = explain(to_builtins(resolve(config)[0]), *UNEVEN, pod=pod)
        assert translated == explain(config, *UNEVEN, pod=pod)
