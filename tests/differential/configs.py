"""Random scheduler settings to go with the worlds."""

from tests.differential import rules
from tests.differential.dice import GPU, Dice, pruned

RESOURCES = ("cpu", "memory", "ephemeral-storage", "hugepages-2Mi", GPU)
SCORERS = (
    *("TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread"),
    *("InterPodAffinity", "NodeResourcesBalancedAllocation", "ImageLocality"),
)
FILTERS = (
    *("NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "VolumeRestrictions"),
    *("NodeVolumeLimits", "VolumeZone", "PodTopologySpread", "InterPodAffinity"),
)


def config(seed: int) -> dict:
    """A KubeSchedulerConfiguration with one profile, which is often the default one."""
    dice = Dice(f"config {seed}")
    profile = {"schedulerName": "default-scheduler"}
    if dice.chance(0.65):
        arguments = dice.some(_arguments(dice).items(), 4)
        profile["pluginConfig"] = [{"name": name, "args": args} for name, args in arguments]
        profile["plugins"] = dice.maybe(0.4, _plugins(dice))
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [pruned(profile)],
    }


def feature_gates(seed: int) -> dict[str, bool]:
    dice = Dice(f"gates {seed}")
    gates = ("PodLevelResources", "InPlacePodVerticalScaling")
    return {gate: False for gate in gates if dice.chance(0.08)}


def _arguments(dice):
    ignored = dice.pick({}, {}, {"ignoredResourceGroups": ["example.com"]}, None)
    return {
        "NodeResourcesFit": {"scoringStrategy": _strategy(dice)}
        | ({"ignoredResources": dice.some(RESOURCES, 3)} if ignored is None else ignored),
        "NodeResourcesBalancedAllocation": {
            "resources": [{"name": name, "weight": 1} for name in dice.some(RESOURCES, 5)]
        },
        "NodeAffinity": {"addedAffinity": rules.node_affinity(dice, ["node-0", "node-1"])},
        "InterPodAffinity": {
            "hardPodAffinityWeight": dice.pick(0, 1, 50, 100),
            "ignorePreferredTermsOfExistingPods": dice.chance(0.4),
        },
        "PodTopologySpread": {
            "defaultingType": "List",
            "defaultConstraints": dice.maybe(0.9, rules.spread_constraints(dice, False)),
        },
    }


def _strategy(dice):
    kind = dice.pick("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
    steps = sorted(dice.some(range(0, 101, 5), 4))
    curve = {"shape": [{"utilization": step, "score": dice.randint(0, 10)} for step in steps]}
    weights = [{"name": r, "weight": dice.randint(1, 7)} for r in dice.some(RESOURCES, 5)]
    return {
        "type": kind,
        "resources": dice.maybe(0.7, weights),
        "requestedToCapacityRatio": curve if kind == "RequestedToCapacityRatio" else None,
    }


def _plugins(dice):
    heavier = [{"name": name, "weight": dice.randint(0, 9)} for name in dice.some(SCORERS, 3)]
    dropped = [{"name": dice.pick(*FILTERS, "DefaultPreemption")}]
    unfiltered = {"disabled": [{"name": dice.choice(FILTERS)}]}
    return dice.pick(
        {"score": {"enabled": heavier, "disabled": dice.maybe(0.3, [{"name": "*"}])}},
        {"multiPoint": {"enabled": heavier}},
        {"multiPoint": {"disabled": dropped}},
        {"preFilter": unfiltered, "filter": unfiltered},
        {"filter": {"enabled": [{"name": name} for name in dice.some(FILTERS, 3)]}},
    )
