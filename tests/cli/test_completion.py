"""Completion, as bash does it."""

import shlex
import subprocess

import pytest


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dr", ["drain"]),
        ("serve ocm", ["ocm", "ocm-debug"]),
        ("check --allow-", ["--allow-evictions", "--allow-unknown"]),
        ("check -o j", ["json"]),
        ("check -f clu", ["cluster.json"]),
    ],
)
def test_bash_completes_commands_flags_values_and_files(run, tmp_path, typed, offered):
    (tmp_path / "cluster.json").touch()
    words = ["kuberth", *shlex.split(typed)]
    script = f"""{run("completion", "bash").out}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p kuberth | sed 's/.*-F //; s/ .*//')
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash"], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert sorted(done.stdout.split()) == offered, done.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_get_the_controllers_flags_too(run, shell):
    assert "leader-elect-lease-duration" in run("completion", shell).out
