"""Random placement rules, over so few labels that they often bear on one another."""

from tests.differential.dice import HOST, NAMESPACES, ZONE, ZONES

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

APPS = ("web", "db", "cache")
POD_LABELS = {"app": APPS, "tier": ("front", "back")}
NODE_LABELS = {ZONE: ZONES, "rack": ("1", "2", "3", "10", ""), "disk": ("ssd", "hdd")}
NAMESPACE_LABELS = {"team": ("red", "blue")}
TOPOLOGY_KEYS = (HOST, ZONE, "rack", "disk")
TAINT_KEYS = ("dedicated", "spot", "slow")
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")


def labels(dice, vocabulary, share=0.85):
    return {key: dice.choice(values) for key, values in vocabulary.items() if dice.chance(share)}


def requirement(dice, vocabulary):
    key = dice.choice(list(vocabulary))
    operator = dice.pick("In", "In", "In", "NotIn", "Exists", "DoesNotExist")
    values = dice.some(vocabulary[key], 2) if "In" in operator else None
    return {"key": key, "operator": operator, "values": values}


def selector(dice, vocabulary=POD_LABELS):
    if dice.chance(0.1):
        return dice.pick(None, {}, {})
    if dice.chance(0.55):
        key = dice.choice(list(vocabulary))
        return {"matchLabels": {key: dice.choice(vocabulary[key])}}
    return {"matchExpressions": dice.several(lambda: requirement(dice, vocabulary))}


def node_term(dice, nodes):
    def expression():
        if dice.chance(0.2):
            return {"key": "rack", "operator": dice.pick("Gt", "Lt"), "values": [dice.pick(*"123")]}
        return requirement(dice, NODE_LABELS)

    def field():
        operator, name = dice.pick("In", "In", "NotIn"), dice.pick(*nodes, "gone")
        return {"key": "metadata.name", "operator": operator, "values": [name]}

    return {
        "matchExpressions": dice.maybe(0.8, dice.several(expression)),
        "matchFields": dice.maybe(0.25, dice.several(field)),
    }


def node_affinity(dice, nodes):
    def preference():
        return {"weight": dice.randint(1, 100), "preference": node_term(dice, nodes)}

    terms = dice.several(lambda: node_term(dice, nodes), 3)
    return {
        REQUIRED: dice.maybe(0.5, {"nodeSelectorTerms": terms}),
        PREFERRED: dice.maybe(0.7, dice.several(preference, 4)),
    }


def taints(dice):
    return [
        {"key": key, "value": dice.pick(None, "x", "y"), "effect": dice.choice(EFFECTS)}
        for key in dice.some(TAINT_KEYS, 2)
    ]


def toleration(dice):
    key = dice.pick(*TAINT_KEYS, *TAINT_KEYS, "node.kubernetes.io/unschedulable", None)
    effect = dice.maybe(0.4, dice.choice(EFFECTS))
    if key and dice.chance(0.4):
        operator, value = dice.pick(None, "Equal"), dice.pick(None, "x", "y")
        return {"key": key, "operator": operator, "value": value, "effect": effect}
    return {"key": key, "operator": "Exists", "effect": effect}


def pod_affinity(dice, required_share):
    def term():
        chosen = selector(dice)
        names = NAMESPACE_LABELS | {"kubernetes.io/metadata.name": NAMESPACES}
        return {
            "topologyKey": dice.choice(TOPOLOGY_KEYS),
            "labelSelector": chosen,
            "namespaces": dice.maybe(0.2, dice.some(NAMESPACES, 2)),
            "namespaceSelector": dice.maybe(0.25, selector(dice, names)),
            dice.pick("matchLabelKeys", "mismatchLabelKeys"): _label_keys(dice, chosen),
        }

    def preference():
        return {"weight": dice.randint(1, 100), "podAffinityTerm": term()}

    return {
        REQUIRED: dice.maybe(required_share, dice.several(term)),
        PREFERRED: dice.maybe(0.6, dice.several(preference, 3)),
    }


def spread_constraints(dice, with_selectors=True):
    def constraint(key, action):
        chosen = selector(dice) if with_selectors else None
        return {
            "topologyKey": key,
            "whenUnsatisfiable": action,
            "maxSkew": dice.pick(1, 1, 1, 2, 4),
            "labelSelector": chosen,
            "matchLabelKeys": _label_keys(dice, chosen),
            "minDomains": dice.maybe(0.3 * (action == "DoNotSchedule"), dice.randint(1, 5)),
            "nodeAffinityPolicy": dice.pick(None, None, "Honor", "Ignore"),
            "nodeTaintsPolicy": dice.pick(None, None, "Honor", "Ignore"),
        }

    pairs = [(k, action) for k in TOPOLOGY_KEYS for action in ("DoNotSchedule", "ScheduleAnyway")]
    return [constraint(*pair) for pair in dice.some(pairs, dice.pick(1, 2, 4))]


def _label_keys(dice, chosen):
    return None if chosen is None else dice.maybe(0.15, ["revision"])
