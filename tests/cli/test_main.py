import os
import subprocess
import sys

import pytest

import kuberth
from kuberth.cli import console
from tests.builders import node, pod, write


@pytest.mark.parametrize("argument", ["version", "--version"])
def test_version(run, argument):
    assert run(argument).out.startswith(f"kuberth {kuberth.__version__}")


def test_without_a_command_it_lists_them(run):
    status, out, err = run()
    assert (status, out) == (2, "")
    assert "schedule" in err


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["shedule"], "invalid choice"),
        (["schedule"], "name the input with -f"),
        (["schedule", "-f", "absent.yaml"], "absent.yaml: No such file"),
        (["schedule", "-f", os.devnull], "found no Kubernetes objects"),
        (["schedule", "--chec", node("a")], "unrecognized arguments: --chec"),
        (["schedule", "-o", "xml", node("a")], "invalid choice"),
        (["schedule", "--now", "today", node("a")], "is not a time"),
        (["schedule", "--feature-gates", "A", node("a")], "is not NAME=true or NAME=false"),
        (["schedule", "--config", "absent.yaml", node("a")], "absent.yaml: No such file"),
        (["schedule", "--plugin", "absent:X", node("a")], "No module named 'absent'"),
        (["schedule", "--save", "absent/x.json", node("a")], "absent/x.json: cannot write"),
        (["schedule", pod("p", "1 core")], "Pod default/p: spec.containers[0].resources"),
    ],
)
def test_bad_input_or_usage_exits_2(run, arguments, error):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert error in err.partition("error: ")[2]


def test_only_a_terminal_gets_progress_bars(run, monkeypatch):
    monkeypatch.setattr(console, "_BAR_AFTER_SECONDS", 0)
    piped = run("schedule", node("a"), pod("p"))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    watched = run("schedule", node("a"), pod("p"))
    assert (piped.out, piped.err) == (watched.out, "")
    assert "reading" in watched.err
    assert "placing" in watched.err


@pytest.mark.parametrize(
    ("line", "out"),
    [
        ('"$@" -f - < input.json | tail -1', "Placed 1 of 1 pending pod on 1 node.\n"),
        ('"$@" -f input.json | true', ""),
        ('"$@" -f input.json >&-', ""),
        ('"$@" -f input.json 2>&- | tail -1', "Placed 1 of 1 pending pod on 1 node.\n"),
        ('PYTHONIOENCODING=ascii "$@" -f input.json | grep -o "caf[^ ]*"', "caf\\xe9\n"),
    ],
)
def test_in_a_pipeline(tmp_path, line, out):
    write(tmp_path / "input.json", node("a"), pod("café"))
    shell = ["bash", "-o", "pipefail", "-c", line, "-", sys.executable, "-m", "kuberth", "schedule"]
    done = subprocess.run(shell, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, out, "")
