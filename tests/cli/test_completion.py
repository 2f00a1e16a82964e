"""Completion, as the shells do it."""

import shlex
import shutil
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


@pytest.mark.skipif(not shutil.which("zsh"), reason="NOT CHECKED in zsh, which is not on PATH")
@pytest.mark.parametrize("loading", ["source <(cat script)", 'eval "$(cat script)"'])
def test_zsh_registers_the_script_however_it_is_loaded(run, tmp_path, loading):
    (tmp_path / "script").write_text(run("completion", "zsh").out)
    start_up = f"""autoload compinit; compinit -u -D; {loading}
        for hook in $precmd_functions; do $hook; done
        print $_comps[kuberth]
    """
    done = subprocess.run(["zsh", "-fc", start_up], cwd=tmp_path, capture_output=True, text=True)
    assert ("kuberth" in done.stdout, done.stderr) == (True, "")
