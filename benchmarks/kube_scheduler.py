"""Times the real kube-scheduler by its own account, on a control plane on loopback."""

from tests.controlplane.plane import ControlPlane
from tests.controlplane.processes import free_ports

_ALGORITHM = "scheduler_scheduling_algorithm_duration_seconds_sum"
_PLACED = 'scheduler_schedule_attempts_total{profile="default-scheduler",result="scheduled"}'

# It keeps its default sampling of nodes, although kuberth looks at every one.
_CONFIG = {"clientConnection": {"qps": 5000, "burst": 5000}}


def algorithm_seconds(objects, pods):
    """Filtering, scoring and choosing victims. Starting, queueing and binding are left out."""
    with ControlPlane() as plane:
        for obj in objects:
            plane.api.create(obj)
        [port] = free_ports(1)
        scheduler = plane.start_scheduler(
            f"--secure-port={port}", "--authorization-always-allow-paths=/metrics", config=_CONFIG
        )
        client = plane.client(port=port)

        def finished():
            lines = client.request("GET", "/metrics").splitlines()
            metrics = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
            return float(metrics.get(_PLACED, 0)) >= pods and float(metrics[_ALGORITHM])

        return scheduler.until(finished, f"{pods} pods to be placed", seconds=120 + pods, pause=2)
