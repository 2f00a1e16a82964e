"""Standard output holds the answer alone, whatever a plugin prints."""

import json
import subprocess
import sys

import pytest
import yaml

import kuberth
from tests.builders import node, pod, write

CHATTY = """
import atexit, os, sys
import kuberth

print("noise at import")
atexit.register(print, "noise at exit")

class Chatty(kuberth.PodPlugin):
    def filter(self, pod, nodes):
        print("noise while deciding", file=sys.__stdout__)
        os.write(1, b"noise from below\\n")
        return ()
"""


@pytest.mark.parametrize(
    ("flag", "is_whole"),
    [
        ("-o=json", lambda out: json.loads(out)["decisions"][0]["decision"]["node"] == "a"),
        ("-o=yaml", lambda out: yaml.safe_load(out)["decisions"][0]["decision"]["node"] == "a"),
        ("-o=html", lambda out: out.lower().startswith("<!doctype html>")),
        ("--save=-", lambda out: len(json.loads(out)["items"]) == 2),
    ],
)
def test_what_a_plugin_prints_goes_to_standard_error(tmp_path, flag, is_whole):
    (tmp_path / "chatty.py").write_text(CHATTY)
    given = "-f", write(tmp_path / "input.json", node("a"), pod("p"))
    argv = [sys.executable, "-m", "kuberth", "schedule", *given, flag]
    argv.append(f"--plugin={tmp_path}/chatty.py:Chatty")
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert is_whole(done.stdout)
    assert "noise" not in done.stdout
    for when in ("at import", "while deciding", "from below", "at exit"):
        assert f"noise {when}" in done.stderr


@pytest.mark.parametrize("server", ["karmada", "estimator"])
def test_karmadas_servers_print_their_version(run, server):
    status, out, err = run("serve", server, "version")
    assert (status, err) == (0, "")
    assert out.startswith(f"kuberth {kuberth.__version__} (stands in for karmada-scheduler")
    assert run("serve", server, "verison").status == 2
