"""Each of these judges the first object, a pod, in a world of all the objects."""

import kuberth
from tests.builders import config, profile


def explain(pod, *others, args=None, points=None, **settings):
    """`args` and `points` go into the scheduler's profile."""
    subject = "Pod/{namespace}/{name}".format(**pod["metadata"])
    configured = config(profile(args=args, **points or {}))
    return kuberth.explain(kuberth.load(*others, pod), subject, config=configured, **settings)


def feasible(*objects, **settings):
    """The names of the nodes that take it, run together: tests name nodes by single letters."""
    candidates = explain(*objects, **settings).candidates
    return "".join(name for name, each in candidates.items() if each.feasible)


def reasons(*objects, **settings):
    candidates = explain(*objects, **settings).candidates
    return {name: list(each.reasons) for name, each in candidates.items() if not each.feasible}


def scores(plugin, *objects, **settings):
    """Weighted, for the feasible nodes in order of name."""
    candidates = explain(*objects, **settings).candidates.values()
    return [each.scores.get(plugin, 0) for each in candidates if each.feasible]


def message(*objects, **settings):
    """Without preemption's part."""
    return explain(*objects, **settings).decision.message.partition(" preemption: ")[0]


def placements(*objects):
    """Where `schedule` puts each pending pod."""
    return {each.name: each.node for each in kuberth.schedule(kuberth.load(*objects)).decisions}
