"""A controller's life as a real process: election, faults and exit."""

import json
import os
import signal
import socket
from itertools import groupby

from tests.controlplane.processes import eventually, free_ports
from tests.serve.running import call, logged, signatures, start_tiny

LEASE = "/apis/coordination.k8s.io/v1/namespaces/default/leases/tiny"
PATIENT = "--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=1m"


def holder(plane):
    return plane.api.request("GET", LEASE)["spec"]["holderIdentity"]


def turns(plane):
    return [writer for writer, _ in groupby(writer for writer, _ in signatures(plane))]


def leader(plane, name, *flags, **options):
    return logged(start_tiny(plane, f"--writer={name}", *flags, **options), "Tried to sign")


def standby(plane, name, *flags):
    return logged(start_tiny(plane, f"--writer={name}", *flags), "Another holds the lease")


def test_one_writer_at_a_time_as_leaders_are_cut_off_frozen_and_killed(plane, proxy):
    cut = leader(plane, "cut", kubeconfig=proxy.kubeconfig())
    frozen = standby(plane, "frozen")
    proxy.cut()
    assert cut.wait(20) == 1
    assert "Lost the lease" in cut.output()
    logged(frozen, "Tried to sign")

    killed = standby(plane, "killed")
    frozen.send_signal(signal.SIGSTOP)
    logged(killed, "Tried to sign")
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait(20) == 1

    last = standby(plane, "last")
    killed.kill()
    logged(last, "Tried to sign")
    assert turns(plane) == ["cut", "frozen", "killed", "last"]


def test_sigterm_releases_the_lease_only_after_the_last_write(plane):
    first = leader(plane, "first", "--fault=linger", *PATIENT)
    idle, second = standby(plane, "idle"), standby(plane, "second")
    before = holder(plane)
    idle.send_signal(signal.SIGINT)
    assert (idle.wait(20), holder(plane)) == (0, before)

    first.terminate()
    assert first.wait(20) == 0
    logged(second, "Tried to sign")
    assert ("first", "last") in signatures(plane)
    assert turns(plane) == ["first", "second"]


def test_a_write_of_unknown_fate_keeps_the_lease_from_being_released(plane, proxy):
    process = leader(plane, "stuck", "--fault=thread", *PATIENT, kubeconfig=proxy.kubeconfig())
    held = proxy.hold("POST", "configmaps")
    eventually(lambda: held.count, "a held write")
    process.terminate()
    assert process.wait(20) == 0
    assert "left to expire" in process.output()
    assert holder(plane)


def test_a_blocked_loop_neither_delays_renewals_nor_outlives_the_lease(plane):
    process = leader(plane, "busy", "--fault=spin")
    renewals = set()

    def has_outlasted_the_deadline():
        renewals.add(plane.api.request("GET", LEASE)["spec"]["renewTime"])
        return len(renewals) > 10

    process.until(has_outlasted_the_deadline, "many renewals", pause=0.1)
    usurp = {"spec": {"holderIdentity": "another"}}
    plane.api.request("PATCH", LEASE, usurp, "application/merge-patch+json")
    assert process.wait(20) == 1
    assert holder(plane) == "another"


def test_healthz_fails_when_renewal_is_stuck(plane, proxy):
    (port,) = free_ports(1)
    flags = "--address=127.0.0.1", f"--port={port}", "--fault=linger"
    process = leader(plane, "stuck", *flags, kubeconfig=proxy.kubeconfig())
    assert call(port, "/healthz") == (200, "ok")
    assert 'leader_election_master_status{name="tiny"} 1.0' in call(port, "/metrics").text
    proxy.hold("PUT", "leases")
    eventually(lambda: call(port, "/healthz").status == 500, "a failure")
    assert "[-]leaderElection failed" in call(port, "/livez").text
    assert process.wait(20) == 1


def test_a_task_that_dies_ends_the_process_and_frees_the_lease(plane):
    env = os.environ | {"POD_NAME": "tiny-0"}
    process = start_tiny(plane, "--fault=raise", "--logging-format=json", env=env)
    assert process.wait(30) == 1
    lines = [json.loads(line) for line in process.output().splitlines()]
    assert {line["pod_name"] for line in lines} == {"tiny-0"}
    (death,) = (line for line in lines if line["level"] == "error")
    assert (death["task"], "RuntimeError: a bug" in death["exception"]) == ("lead", True)
    assert holder(plane) == ""


def test_a_dry_run_writes_nothing_and_no_ports_import_no_server(plane, proxy):
    options = {"kubeconfig": proxy.kubeconfig(), "python_flags": ["-Ximporttime"]}
    process = leader(plane, "dry", "--dry-run", **options)
    process.terminate()
    assert process.wait(20) == 0
    assert proxy.requests == []
    imported = {line.split()[-1] for line in process.output().splitlines()}
    assert "aiohttp" in imported
    assert not imported & {"cryptography", "aiohttp.web"}


def test_a_port_in_use_is_an_error_before_any_lease_is_taken(plane):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        process = start_tiny(plane, "--address=127.0.0.1", f"--port={port}")
        assert process.wait(30) == 2
    assert process.output().startswith(f"error: cannot listen on 127.0.0.1:{port}: Address")
    assert plane.api.list("coordination.k8s.io/v1", "Lease", "default") == []
