"""What every question is asked about, whether a Python caller or a command asks it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from kuberth.admission.operators.marks import UnknownWorkload, unknown_workloads
from kuberth.api.fleets import open_fleets
from kuberth.objects.errors import Warn
from kuberth.objects.world import World
from kuberth.planning.fleets.hub import own_pods_only
from kuberth.planning.fleets.table import FleetSettings
from kuberth.planning.unjudged import unjudged
from kuberth.pods.scheduler import Scheduler
from kuberth.pods.settings import Settings

if TYPE_CHECKING:
    from kuberth.framework.fleet.scheduler import FleetScheduler
    from kuberth.planning.fleets.baseline import Baseline


class Question:
    """A world, the schedulers' settings, and where warnings and progress go.

    Each question is one function or class that takes this. The public function builds it from its
    options, and the command from its flags.
    """

    def __init__(self, world: World, fleet_settings: FleetSettings, warn: Warn) -> None:
        self.world = world
        self.fleet_settings = fleet_settings
        self.warn = warn
        self.unknown = unknown_workloads(world)
        """The workloads that no answer accounts for."""
        self.extenders = list(fleet_settings.pods.extenders)
        """Those whose failures `doubts` names."""

    def doubts(self) -> list[UnknownWorkload]:
        """Return what keeps the answer from being a sure yes. Call it once the answer is made."""
        return [*self.unknown, *unjudged(self.extenders)]

    @property
    def settings(self) -> Settings:
        """The pod scheduler's settings."""
        return self.fleet_settings.pods

    def progress(
        self, label: str, unit: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[int], None] | None]:
        """Begin a long step. It gives a function that takes how many are done, or else None."""
        return nullcontext()

    def scheduler(self, world: World) -> Scheduler:
        """Return a new pod scheduler, which leaves out the Pods that a fleet sends to members."""
        return Scheduler(own_pods_only(world), self.settings, self.warn)

    def fleets(self) -> list["FleetScheduler"]:
        """Return a new scheduler for each fleet in the world."""
        return open_fleets(self.world, self.fleet_settings, self.warn)

    def baseline(self) -> "Baseline":
        """Return the fleets' present placements, against which a loss or a change is tried."""
        from kuberth.planning.fleets.baseline import Baseline

        return Baseline(self.world, self.fleet_settings, self.warn, open_fleets)
