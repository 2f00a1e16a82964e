"""The random worlds, grown until the shortcuts come into play."""

import warnings

import kuberth
from kuberth.api.setup import set_up
from tests.differential.configs import config, feature_gates
from tests.differential.dice import HOST, Dice
from tests.differential.worlds import world


def crowd(seed):
    """Each node comes several times, and some pending pods come in long runs."""
    dice, objects = Dice(f"crowd {seed}"), []
    for obj in world(seed):
        objects.append(obj)
        if obj["kind"] == "Node":
            objects += [_twin(obj, n) for n in range(dice.pick(1, 3, 8))]
        elif obj["metadata"]["name"].startswith("pending"):
            objects += [_twin(obj, n) for n in range(dice.pick(0, 0, 2, 12))]
    return objects


def _twin(obj, number):
    name = f"{obj['metadata']['name']}-{number}"
    meta = obj["metadata"] | {"name": name, "uid": name}
    if obj["kind"] == "Node":
        meta["labels"] = meta["labels"] | {HOST: name}
    return obj | {"metadata": meta}


def loaded(objects):
    with warnings.catch_warnings(action="ignore"):
        return kuberth.load(*objects)._contents


def settings(seed):
    return set_up(config(seed), (), feature_gates(seed), seed, None, lambda _: None).settings
