"""The elector, against the real API server and the real kube-scheduler's elector."""

import socket
import threading
from contextlib import ExitStack

import pytest

from kuberth.kube.api import Api
from kuberth.kube.connection import connect
from kuberth.kube.lease import LeaderElector, LeaseConfig
from tests.controlplane.client import MERGE
from tests.controlplane.processes import eventually

TERMS = LeaseConfig("default", "shared", 3, 2, 0.2)
PATIENT = TERMS._replace(lease_duration=600, renew_deadline=60)
LEASE = "/apis/coordination.k8s.io/v1/namespaces/default/leases/shared"


class Candidate(LeaderElector):
    def __init__(self, kubeconfig, terms):
        connection = connect(str(kubeconfig))
        self.lost, self.is_running = threading.Event(), True
        super().__init__(terms, lambda: Api(connection, qps=0, burst=1), self.lost.set)
        self.start()

    def stop(self, release=False):
        if self.is_running:
            self.is_running = False
            self.resign(release=release)

    def elected(self):
        eventually(lambda: self.is_leading, "the election")
        return self


@pytest.fixture
def candidate(plane, proxy):
    with ExitStack() as stack:

        def start(terms=TERMS):
            stack.callback((elector := Candidate(proxy.kubeconfig(), terms)).stop)
            return elector

        yield start


def spec(plane):
    return plane.api.request("GET", LEASE)["spec"]


def after_more(proxy, method, count):
    def seen():
        return sum(each.method == method for each in proxy.requests)

    wanted = seen() + count
    eventually(lambda: seen() >= wanted, f"{count} more of {method}")


def test_it_shares_a_lease_with_kube_scheduler(plane, proxy, candidate):
    ours = candidate().elected()
    assert ours.identity.startswith(f"{socket.gethostname()}_")
    election = {"leaderElect": True, "resourceNamespace": "default", "resourceName": "shared"}
    election |= {"leaseDuration": "3s", "renewDeadline": "2s", "retryPeriod": "200ms"}
    theirs = plane.start_scheduler(config={"leaderElection": election})
    theirs.until(lambda: "ttempting to acquire" in theirs.output(), "it stood for election")
    after_more(proxy, "PUT", 20)
    assert (ours.is_leading, spec(plane)["leaseTransitions"]) == (True, 0)

    ours.stop(release=True)
    assert ours.fence() == 0
    theirs.until(lambda: "uccessfully acquired" in theirs.output(), "it took over")
    # The holder's duration counts, however short the candidate's own.
    ours = candidate(TERMS._replace(lease_duration=2.1))
    after_more(proxy, "GET", 18)
    assert (ours.is_leading, spec(plane)["leaseTransitions"]) == (False, 1)

    theirs.stop()
    ours.elected()
    assert (spec(plane)["holderIdentity"], spec(plane)["leaseTransitions"]) == (ours.identity, 2)


@pytest.mark.parametrize("year", [2001, 2999])
def test_the_holders_clock_is_not_trusted(plane, proxy, candidate, year):
    held = {"holderIdentity": "another", "leaseDurationSeconds": 1}
    held["renewTime"] = f"{year}-01-01T00:00:00.000000Z"
    metadata = {"namespace": "default", "name": "shared", "labels": {"kept": "yes"}}
    head = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    lease = plane.api.create(head | {"metadata": metadata, "spec": held})
    candidate().elected()
    assert [each.method for each in proxy.requests[:2]] == ["GET", "GET"]
    assert plane.api.get(lease)["metadata"]["labels"] == {"kept": "yes"}


def test_the_fence_closes_at_once_on_seeing_another_holder(plane, candidate):
    elector = candidate(PATIENT).elected()
    plane.api.request("PATCH", LEASE, {"spec": {"holderIdentity": "another"}}, MERGE)
    assert elector.lost.wait(20)
    assert (elector.fence(), elector.has_lost) == (0, True)
    elector.stop(release=True)
    assert spec(plane)["holderIdentity"] == "another"


def test_the_fence_counts_from_before_a_slow_renewal(proxy, candidate):
    elector = candidate(PATIENT).elected()
    slow = proxy.hold("PUT", "leases")
    eventually(lambda: elector.fence() < 59, "a late renewal")
    later = proxy.hold("PUT", "leases")
    slow.release()
    eventually(lambda: later.count, "the next renewal")
    assert elector.fence() < 59.5


def test_a_leader_outlasts_faults_and_edits(plane, proxy, candidate):
    proxy.lose_reply("POST", "leases")
    elector = candidate(PATIENT).elected()
    proxy.fail("PUT", "leases", 500)
    proxy.lose_reply("PUT", "leases")
    after_more(proxy, "PUT", 4)
    plane.api.request("DELETE", LEASE)
    after_more(proxy, "POST", 1)
    assert (elector.is_leading, spec(plane)["holderIdentity"]) == (True, elector.identity)


def test_deleting_a_held_lease_elects_no_second_leader(plane, proxy, candidate):
    first = candidate(PATIENT).elected()
    proxy.hold("PUT", "leases")
    second = candidate()
    after_more(proxy, "GET", 2)
    plane.api.request("DELETE", LEASE)
    after_more(proxy, "GET", 3)
    assert (first.is_leading, second.is_leading) == (True, False)


@pytest.mark.parametrize(
    ("times", "seconds"),
    [((15, 10, 2), 15), ((4, 3, 0.5), 4), ((2.5, 1, 0.5), 3), ((2, 1.5, 0.2), 3)],
)
def test_the_published_duration_is_never_too_short(times, seconds):
    assert LeaseConfig("default", "shared", *times).published_seconds == seconds


def test_the_lease_is_released_even_as_a_renewal_ends(plane):
    for _ in range(15):
        elector = Candidate(plane.kubeconfig(), PATIENT._replace(retry_period=0.001))
        elector.elected().stop(release=True)
        assert spec(plane)["holderIdentity"] == ""
