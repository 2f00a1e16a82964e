import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kuberth.files.read import read_objects
from kuberth.files.write import write_objects
from kuberth.objects.decode import from_manifest
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifest

pytestmark = pytest.mark.usefixtures("save")

WRITTEN = [
    {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "y", "labels": {"on": "1e3"}}},
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"b": "c\né\n"}},
]
OBJECTS = [from_manifest(each) for each in WRITTEN]


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize(
    ("name", "start"),
    [("a", b"{"), ("a.json.gz", b"{"), ("a.yml", b"apiVersion"), ("a.yaml.gz", b"apiVersion")],
)
def test_what_is_written_reads_back(warnings, name, start, count):
    write_objects(name, OBJECTS[:count])
    with (gzip.open if name.endswith(".gz") else open)(name, "rb") as file:
        assert file.read().startswith(start)
    assert [manifest(obj) for obj in read_objects([name], warnings.append)] == WRITTEN[:count]
    assert os.listdir() == [name]


def test_a_link_is_followed_and_the_mode_kept(save):
    os.chmod(save("old", "real"), 0o640)
    os.symlink("real", "link")
    write_objects("link", OBJECTS)
    assert Path("link").is_symlink()
    assert Path("real").stat().st_mode & 0o777 == 0o640
    assert json.loads(Path("real").read_bytes())["items"] == WRITTEN


def test_a_failure_leaves_the_old_file_and_nothing_else(save):
    def interrupted():
        yield OBJECTS[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_objects(save("old", "a.json"), interrupted())
    assert os.listdir() == ["a.json"]
    assert Path("a.json").read_text() == "old"


@pytest.mark.parametrize("name", ["absent/a.json", ".", "absent/", ""])
def test_an_impossible_target(name):
    with pytest.raises(InputError, match="cannot write"):
        write_objects(name, OBJECTS)
    assert os.listdir() == []


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_is_added_to(capfd, name):
    print("before")
    write_objects(name, OBJECTS)
    assert json.loads(capfd.readouterr().out.removeprefix("before"))["items"] == WRITTEN


def test_a_named_pipe_is_not_replaced():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_objects("pipe", OBJECTS)
        assert json.load(pipe)["items"] == WRITTEN


def test_sigterm_leaves_the_old_file_and_no_other(tmp_path):
    target = tmp_path / "world.json"
    target.write_text("old")
    program = (
        "import signal, sys; from kuberth.files.write import write_objects; "
        "write_objects(sys.argv[1], map(signal.raise_signal, [signal.SIGTERM]))"
    )
    assert subprocess.run([sys.executable, "-c", program, target]).returncode == -signal.SIGTERM
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")
