import json
import re
from argparse import ArgumentParser

import pytest

from kuberth.cli import serve_ocm
from kuberth.cli.ocm_process import process_options
from kuberth.objects.errors import InputError


def parser():
    serve_ocm.add_arguments(made := ArgumentParser())
    return made


def options(*flags):
    return process_options(parser().parse_args(flags), elects=True)


def test_the_defaults_are_upstreams():
    found = options("--namespace=hub")
    lease = found.election
    assert (lease.enabled, lease.namespace, lease.name) == (True, "hub", "placement-lock")
    assert (lease.lease_duration, lease.renew_deadline, lease.retry_period) == (137, 107, 26)
    assert (str(found.serving.secure), found.client.qps) == ("0.0.0.0:8443", 50)


def test_flags_override_the_file_and_idle_fields_are_named(tmp_path, capsys):
    serving = {"bindAddress": "127.0.0.1:1", "minTLSVersion": "VersionTLS13", "bindNetwork": "tcp"}
    config = {"servingInfo": serving, "leaderElection": {"name": "ours", "disable": True}}
    (path := tmp_path / "config.json").write_text(json.dumps(config))
    found = options(f"--config={path}", "--listen=127.0.0.1:2")
    assert (found.serving.secure.port, found.serving.tls.min_version) == (2, "VersionTLS13")
    assert (found.election.name, found.election.enabled) == ("ours", True)
    idle = re.findall(r"(\S+) has no effect", capsys.readouterr().err)
    assert idle == ["servingInfo.bindNetwork", "leaderElection.disable"]


@pytest.mark.parametrize("flag", ["--leader-election-renew-deadline=200s", "--namespace=A_B"])
def test_a_refusal_names_our_own_flag(flag):
    with pytest.raises(InputError, match=flag.partition("=")[0]):
        options(flag)
