"""Whatever goes wrong, every pod that fits is bound and no node is overcommitted."""

import math
import signal

import pytest

from tests import builders as b
from tests.builders import node, pod
from tests.controlplane.processes import eventually, free_ports
from tests.serve.running import call

BINDING = "POST", "/binding$"
ELECTED = (
    "--leader-elect",
    "--leader-elect-lease-duration=5s",
    "--leader-elect-renew-deadline=4s",
    "--leader-elect-retry-period=300ms",
    "--kube-api-qps=30",
    "--kube-api-burst=20",
)


def writes(proxy):
    return [r for r in proxy.requests if r.method != "GET" and "/pods/" in r.path]


@pytest.mark.parametrize("fate", ["killed", "frozen", "cut off", "stopped"])
def test_a_standby_finishes_the_leaders_work(live, proxy, fate):
    room = live.fill(12, spare=4)
    # With other tie-breaks, two replicas that both wrote would overfill some node.
    election = proxy.hold("GET", "/leases/")
    leader = live.start(*ELECTED, "--seed=1", kubeconfig=proxy.kubeconfig())
    stall = proxy.hold("GET", "/pods$")
    election.release()
    live.until(
        lambda: any("/leases" in r.path and r.status == 201 for r in proxy.requests), "a lease"
    )
    live.start(*ELECTED, "--seed=2")
    stall.release()
    leader.until(lambda: len(writes(proxy)) > 10, "the leader was at work", pause=0.005)
    {
        "killed": leader.kill,
        "frozen": lambda: leader.send_signal(signal.SIGSTOP),
        "cut off": proxy.cut,
        "stopped": leader.terminate,
    }[fate]()
    assert len(live.bound()) < room
    live.settles_on(room, refused=4)

    if fate == "frozen":
        before = len(writes(proxy))
        live.api.delete(pod(next(iter(live.bound()))))
        leader.send_signal(signal.SIGCONT)
        assert leader.wait(30) == 1
        assert len(writes(proxy)) == before
        live.settles_on(room)
    else:
        assert leader.wait(30) == {"killed": -signal.SIGKILL, "cut off": 1, "stopped": 0}[fate]


def test_it_outlives_a_restart_of_the_api_server(live):
    room = live.fill(8, spare=2)
    live.start("--kube-api-qps=30", "--kube-api-burst=20")
    live.until(live.bound, "a first binding")
    live.plane.restart_api_server()
    live.settles_on(room, refused=2)
    live.create(node("later", "2"))
    live.settles_on(room + 2)


def test_it_misses_nothing_when_watches_drop_or_expire(live, proxy):
    live.create(node("a"), node("b"), pod("old", "4", on="a"))
    live.start(kubeconfig=proxy.kubeconfig())
    proxy.drop_watches()
    live.create(pod("first", "4"))
    assert live.node_of("first") == "b"

    gap = proxy.hold("GET", "")
    proxy.expire_watches()
    live.api.delete(pod("old"))
    live.create(pod("second", "4"), pod("third", "4"))
    gap.release()
    live.settles_on(2, refused=1)


def test_it_gets_past_failed_writes_and_lost_replies(live, proxy):
    room = live.fill(4, spare=3)
    faults = [proxy.fail(*BINDING, status, times=4) for status in (409, 429, 500, 504)]
    faults += [proxy.fail("PATCH", "/status$", status, times=2) for status in (409, 429, 500)]
    faults += [proxy.fail("POST", "/events$", 500), proxy.fail("GET", r"/pods/p\d+$", 500, times=2)]
    faults += [proxy.lose_reply(*BINDING, times=8)]
    live.start(kubeconfig=proxy.kubeconfig())
    live.settles_on(room, refused=3)
    live.until(lambda: all(fault.count == fault.times for fault in faults), "every fault was met")
    conditions = [p["status"]["conditions"] for p in live.api.list("v1", "Pod")]
    assert sum(condition["status"] == "True" for [condition] in conditions) == room


def test_a_lost_reply_does_not_free_the_room_while_the_watch_lags(live, proxy):
    live.create(node("a"), pod("first", "4"), pod("second", "4"))
    proxy.hold("GET", "/pods.*watch=")
    proxy.lose_reply(*BINDING)
    live.start(kubeconfig=proxy.kubeconfig())
    live.event("first", "Scheduled")
    live.settles_on(1, refused=1)
    assert not any("second/binding" in request.path for request in proxy.requests)


def test_a_pod_may_be_deleted_or_replaced_in_mid_bind(live, proxy):
    live.create(node("a"), pod("gone", "2"), pod("replaced", "2"))
    held = proxy.hold(*BINDING)
    live.start(kubeconfig=proxy.kubeconfig())
    live.until(lambda: held.count == 2, "both bindings were sent")
    live.api.delete(pod("gone"))
    live.api.delete(pod("replaced"))
    live.create(pod("replaced", "5"), pod("next", "4"))
    live.condition("replaced", saying="Insufficient cpu")
    held.release()
    live.settles_on(1)
    assert live.bound() == {"next": "a"}


def test_a_node_may_be_deleted_in_mid_bind(live, proxy):
    live.create(node("a"), pod("p", "1"))
    held, refused = proxy.hold(*BINDING), proxy.fail(*BINDING, 500)
    live.start(kubeconfig=proxy.kubeconfig())
    live.until(lambda: held.count, "the binding was sent")
    live.api.delete(node("a"))
    live.create(node("b"))
    held.release()
    assert live.node_of("p") == "b"
    assert refused.count == 1


def test_it_takes_up_a_new_token_when_the_old_one_expires(live):
    rbac = "rbac.authorization.k8s.io"
    account = b.resource("v1", "ServiceAccount", "scheduler", "default")
    grant = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "scheduler", "namespace": "default"}],
    }
    live.create(account, b.resource(f"{rbac}/v1", "ClusterRoleBinding", "scheduler", **grant))
    token = live.api.request("POST", f"{live.api.path(account)}/token", {"spec": {}})["status"]
    file = live.plane.write("token", token["token"])
    text = live.plane.kubeconfig().read_text()
    text = text.replace(f'"token": "{live.plane.tokens["admin"]}"', f'"tokenFile": "{file}"')
    live.create(node("a"), pod("before"))
    live.start(kubeconfig=live.plane.write("kubeconfig", text))
    assert live.node_of("before") == "a"

    # A token ends with its account, once the server's cache of it has run out.
    live.api.delete(account)
    live.plane.tokens["expired"] = token["token"]
    eventually(lambda: is_refused(live.plane.client("expired")), "the token to expire", pause=0.5)
    del live.plane.tokens["expired"]
    file.write_text(live.plane.tokens["admin"])
    live.create(pod("after"))
    assert live.node_of("after") == "a"


def is_refused(client):
    try:
        client.request("GET", "/api/v1/nodes")
    except Exception as error:
        return getattr(error, "status", 0) == 401


def test_objects_that_cannot_be_decoded_stop_nothing_and_still_hold_room(live, proxy):
    odd = {"tolerations": [{"key": "k", "effect": "PreferNoSchedule", "operator": "Exists"}]}
    live.create(node("a"), node("odd", "64", taints=["k:PreferNoSchedule"]))
    live.create(pod("running", "3", on="a", **odd), pod("waiting", "1", **odd))
    live.create(pod("large", "2"), pod("small", "1"))
    proxy.rewrite(b'"PreferNoSchedule"', b'"FromTheFuture"')
    live.start(kubeconfig=proxy.kubeconfig())
    condition = live.condition("waiting", saying="spec.tolerations[0].effect")
    assert condition["reason"] == "SchedulerError"
    live.condition("large", saying="0/1 nodes are available: 1 Insufficient cpu")
    assert live.node_of("small") == "a"


PLUGIN = """
import kuberth

class Flaky(kuberth.PodPlugin):
    failed = set()

    def fail_once(self, hook, pod):
        if pod.name == hook.replace("_", "-") and hook not in self.failed:
            self.failed.add(hook)
            raise RuntimeError(f"{hook} went wrong")

    def filter(self, pod, nodes):
        self.fail_once("filter", pod)

    def reserve(self, pod, node):
        self.fail_once("reserve", pod)

    def unreserve(self, pod, node):
        raise RuntimeError(f"released {pod.name}")

    def pre_bind(self, pod, node):
        self.fail_once("pre_bind", pod)

    def post_bind(self, pod, node):
        self.fail_once("post_bind", pod)
"""


def test_a_plugin_that_raises_costs_its_pod_one_attempt(live):
    hooks = ("filter", "reserve", "pre-bind", "post-bind")
    live.create(node("a"), *(pod(hook, "1") for hook in hooks))
    live.start(f"--plugin={live.plane.write('flaky.py', PLUGIN)}:Flaky")
    live.settles_on(4)
    for hook in hooks[:3]:
        assert "went wrong" in live.event(hook, "FailedScheduling")["note"]
    for line in ("post_bind went wrong", "released reserve", "released pre-bind"):
        live.logged(line)


def test_a_replica_that_cannot_list_leaves_the_lease_to_another(live, proxy):
    proxy.fail("GET", "/volumeattachments", 403, times=math.inf)
    live.create(node("a"), pod("p"))
    blind = live.start(*ELECTED, kubeconfig=proxy.kubeconfig(), wait="Cannot follow a kind")
    live.start(*ELECTED)
    assert live.node_of("p") == "a"
    assert "lease" not in blind.output()
    blind.terminate()
    assert blind.wait(30) == 0


def test_a_lease_that_is_out_of_reach_fails_readiness(live):
    (port,) = free_ports(1)
    flags = "--leader-elect-resource-namespace=absent", "--address=127.0.0.1", f"--port={port}"
    live.start(*ELECTED, *flags, wait="Cannot update the lease")
    assert "[-]lease failed" in call(port, "/readyz").text


def test_bindings_that_hang_hold_up_no_other_pod(live, proxy):
    live.create(node("a"), *(pod(f"p{n}") for n in range(70)))
    proxy.fail("POST", r"/p\d+/binding$", 504, times=math.inf)
    live.start(kubeconfig=proxy.kubeconfig(), wait="a binding got no answer")
    live.create(pod("late"))
    assert live.node_of("late") == "a"
