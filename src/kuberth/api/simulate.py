"""Where every pod would go if all were placed afresh."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Unpack

from kuberth.api.options import Options
from kuberth.api.public import World, question_of
from kuberth.api.question import Question
from kuberth.framework.answers import Decision
from kuberth.framework.display import html_view
from kuberth.objects.release import Versions
from kuberth.planning.simulation import Replay, Switches


class Simulation:
    """What `simulate` decided."""

    def __init__(self, replay: Replay, versions: Versions) -> None:
        self._versions = versions
        self._replay = replay
        self.decisions: Sequence[Decision] = replay.decisions
        """One for each pod that was placed afresh or was pending, in the order decided."""
        self.unplaced: Sequence[Decision] = replay.unplaced
        self.came_from: Mapping[str, str] = replay.came_from
        """The node that each of those pods was on, if any, by `namespace/name`."""
        self.dropped: Sequence[str] = replay.dropped
        """The pods that were left out with their excluded nodes."""

    @cached_property
    def world(self) -> World:
        """The objects afterwards."""
        return World(self._replay.world(), self._versions)

    def _repr_html_(self) -> str:
        shown = "unplaced", "dropped", "decisions"
        return html_view(repr(self).strip("<>"), {name: getattr(self, name) for name in shown})

    def __repr__(self) -> str:
        pods = len(self.decisions)
        return f"<Simulation: {pods - len(self.unplaced)} of {pods} pods placed>"


def simulate(
    world: World,
    *,
    exclude_nodes: Collection[str] = (),
    drop_pods_of_excluded_nodes: bool = True,
    drop_terminating_pods: bool = True,
    drop_node_images: bool = True,
    retry: bool = True,
    **options: Unpack[Options],
) -> Simulation:
    """Place every pod afresh, apart from DaemonSet and static pods. Without `retry`, once each."""
    switches = Switches(
        exclude_nodes, drop_pods_of_excluded_nodes, drop_terminating_pods, drop_node_images, retry
    )
    return Simulation(place_afresh(question_of(world, options), switches), world._versions)


def place_afresh(question: Question, switches: Switches) -> Replay:
    """Take the pods off their nodes, place them again, and return the finished replay."""
    replay = Replay(question.world, switches, question.settings, question.warn)
    with question.progress("placing", "pods", len(replay.scheduler.pending)) as advance:
        replay.run(advance)
    return replay
