"""Run as a controller on a live API server."""

import gc

from kuberth.cli.extras import require_extra

# Each is the module `serve_NAME`.
COMMANDS = {
    "pods": "schedule pods, beside kube-scheduler or in its place",
    "karmada": "schedule Karmada's bindings, in karmada-scheduler's place",
    "estimator": "tell Karmada what fits in a member cluster",
    "ocm": "decide Open Cluster Management's Placements, in its controller's place",
    "ocm-debug": "explain Open Cluster Management's Placements over HTTPS",
}


def prepare_process(extra: str = "serve") -> None:
    """What every controller does before it imports the server."""
    require_extra(extra)
    require_extra("serve")
    # The entry point turned collection off. Python's own thresholds would walk a cache of
    # millions of objects again and again while it fills.
    gc.set_threshold(50_000, 20, 100)
    gc.enable()
