"""`make_room` against a search of every sequence of moves, on small random clusters."""

import random
from collections import Counter
from itertools import product
from typing import NamedTuple

import pytest

import kuberth
from tests import builders as b
from tests.planning.running import owned
from tests.pods.teams.teams import GPU, native_group

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")


class Spec(NamedTuple):
    cpu: int
    gpus: int
    port: bool = False
    app: str = "any"
    avoids: str = ""
    """The key by which it keeps away from the app `noisy`."""
    stays: bool = False


def fields(spec):
    container = b.container(str(spec.cpu), asks={GPU: str(spec.gpus)} if spec.gpus else None)
    container["ports"] = [{"containerPort": 80, "hostPort": 80}] * spec.port
    apart = {"affinity": b.apart(b.pod_term(spec.avoids, "noisy"))} if spec.avoids else {}
    return {"containers": [container], **apart}


class Small:
    """Nodes of 8 cpus and 4 GPUs. A placement is a list of pairs of a Spec and a node's number."""

    def __init__(self, seed):
        dice = random.Random(seed)
        self.nodes, self.running = range(dice.randint(3, 4)), []
        for _ in range(dice.randint(5, 7)):
            spec = Spec(dice.randint(1, 5), dice.choice([0, 1, 1, 2]), dice.random() < 0.2)
            spec = spec._replace(app=dice.choice(["any", "any", "any", "noisy"]))
            pair = spec._replace(stays=dice.random() < 0.12), dice.choice(self.nodes)
            self.running += [pair] * self.holds([*self.running, pair])
        avoids = dice.choice(["", "", "", b.HOSTNAME, "rack"])
        first = Spec(dice.randint(4, 8), dice.randint(0, 4), dice.random() < 0.3, avoids=avoids)
        self.waiting = dice.choice([[first], [first], [first] * 2, [first, Spec(3, 1)]])
        self.in_one_rack = len(self.waiting) > 1 and dice.random() < 0.6

    def holds(self, placement):
        for node in self.nodes:
            here = [spec for spec, on in placement if on == node]
            cpu, gpus, ports = (sum(spec[n] for spec in here) for n in range(3))
            if cpu > 8 or gpus > 4 or ports > 1:
                return False
        return not any(
            on // 2 == at // 2 if spec.avoids == "rack" else on == at
            for spec, on in placement
            for other, at in placement
            if spec.avoids and other.app == "noisy"
        )

    def takes(self, running, homes):
        is_together = not self.in_one_rack or len({node // 2 for node in homes}) == 1
        return is_together and self.holds([*running, *zip(self.waiting, homes, strict=True)])

    def fewest(self, most):
        """The length of the shortest sequence of moves, if that is at most `most`."""
        level = seen = {tuple(sorted(self.running))}
        for moves in range(most + 1):
            everywhere = list(product(self.nodes, repeat=len(self.waiting)))
            if any(self.takes(state, homes) for state in level for homes in everywhere):
                return moves
            after = {
                tuple(sorted([*state[:n], (spec, node), *state[n + 1 :]]))
                for state in level
                for n, (spec, _) in enumerate(state)
                for node in self.nodes
                if not spec.stays
            }
            level = set(filter(self.holds, after - seen))
            seen = seen | level
        return None

    def objects(self):
        for n in self.nodes:
            yield b.node(f"n{n}", "8", labels={"rack": f"r{n // 2}"}, offers={GPU: "4"})
        for n, (spec, node) in enumerate(self.running):
            notes = {"karpenter.sh/do-not-disrupt": "true"} if spec.stays else {}
            yield owned(f"p{n}", f"n{node}", app=spec.app, notes=notes, **fields(spec))
        gang = {"schedulingGroup": {"podGroupName": "g"}} if self.in_one_rack else {}
        yield from [native_group("g", len(self.waiting), "rack")] * self.in_one_rack
        for n, spec in enumerate(self.waiting):
            yield owned(f"w{n}", None, app="w", **fields(spec), **gang)


def check(seed):
    small = Small(seed)
    room = kuberth.make_room(kuberth.load(*small.objects()), "rs/w")
    if room.feasible:
        state = list(small.running)
        for move in room.moves:
            spec, node = state[n := int(move.pod.removeprefix("default/p"))]
            assert (spec.stays, f"n{node}") == (False, move.source)
            assert move.source in room.cordoned
            is_reopened = move.target in room.reopened and move.wave > room.reopened_after
            assert is_reopened or move.target not in room.cordoned
            state[n] = spec, int(move.target[1:])
            assert small.holds(state)
        homes = [int(room.placements[f"default/w{n}"][1:]) for n in range(len(small.waiting))]
        assert small.takes(state, homes)
    if room.outcome == "impossible":
        assert small.fewest(4) is None
    elif room.at_least > 1:  # Whether no move is needed is the scheduler's to say.
        assert small.fewest(room.at_least - 1) is None
    return "unproven" if room.moves and not room.proven_fewest else room.outcome


def test_every_plan_is_valid_and_no_bound_is_too_high():
    outcomes = Counter(map(check, range(150)))
    assert outcomes["moves"] > 30
    assert outcomes["impossible"] > 10
    assert outcomes["unproven"] < outcomes["moves"] / 5
