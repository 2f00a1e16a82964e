"""Plans are carried out on a real API server, where the real kube-scheduler places the pods."""

from itertools import groupby

import kuberth
from kuberth.api.moving import compress, drain
from tests.builders import HOSTNAME, ZONE, apart, budget, deployment, new, node, pod_term, spread
from tests.controlplane.processes import eventually

READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
WORKLOADS = [
    deployment("web", 6, "500m", topologySpreadConstraints=[spread(ZONE, "web")]),
    deployment("db", 3, "1", affinity=apart(pod_term(HOSTNAME, "db"))),
    deployment("fast", 2, "1", nodeSelector={"disk": "ssd"}),
    deployment("jobs", 8, "500m"),
]
PODS = 19


def settle(api):
    """Stands in for the kubelets, and waits until every pod runs and the budgets know it."""

    def is_settled():
        pods = api.list("v1", "Pod", "default")
        for pod in pods:
            if pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                api.patch(pod, READY, "status")
        budgets = api.list("policy/v1", "PodDisruptionBudget", "default")
        return [pod["status"]["phase"] for pod in pods] == ["Running"] * PODS and all(
            each["status"]["disruptionsAllowed"] == each["spec"]["maxUnavailable"]
            for each in budgets
        )

    eventually(is_settled, "no pod was Pending")


def carry_out(api, nodes, moves):
    for name in nodes:
        api.patch(node(name), {"spec": {"unschedulable": True}})
    for _, wave in groupby(moves, lambda move: move.wave):
        for move in wave:
            namespace, name = move.pod.split("/")
            eviction = {
                "apiVersion": "policy/v1",
                "kind": "Eviction",
                "metadata": {"name": name},
                "deleteOptions": {"gracePeriodSeconds": 0},
            }
            # The server refuses an eviction that a budget does not allow.
            api.request("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", eviction)
        settle(api)
    assert {pod["spec"]["nodeName"] for pod in api.list("v1", "Pod")}.isdisjoint(nodes)
    for name in nodes:
        api.delete(node(name))


def test_a_drain_and_then_a_compression_leave_no_pod_pending(plane):
    api = plane.api
    for n in range(12):
        labels = {"disk": "ssd" if n < 4 else "hdd"}
        api.create(new(node(f"n{n}", zone="abc"[n % 3], labels=labels)))
    for obj in *WORKLOADS, new(budget("web", 1)), new(budget("jobs", 2)):
        api.create(obj | {"status": {}})
    plane.start_scheduler()
    plane.start_controllers("deployment", "replicaset", "disruption")
    settle(api)

    emptied = drain(kuberth.load_cluster(kubeconfig=plane.kubeconfig()), "n0", "n4")
    assert emptied.feasible
    assert emptied.moves
    carry_out(api, emptied.nodes, emptied.moves)

    plan = compress(kuberth.load_cluster(kubeconfig=plane.kubeconfig()))
    assert len(plan.kept) <= 5
    carry_out(api, plan.removed, plan.moves)
