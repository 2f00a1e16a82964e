"""Every offline command, with its main flags, in every output format that it offers."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.builders import budget, node
from tests.planning.running import owned

CLUSTER = "-f cluster.yaml"
APP = f"{CLUSTER} -f app"
KARMADA = "-f karmada/clusters.yaml -f karmada/app"
OCM = "-f ocm/hub.yaml -f ocm/placements.yaml"
LINES = [
    f"check {APP}",
    f"schedule {APP} --save SAVED",
    f"schedule {KARMADA}",
    f"explain {APP} deploy/web",
    f"explain {APP} deploy/web --make-room --save SAVED",
    f"explain {OCM} placement/shop/database",
    f"capacity {CLUSTER} --pods-from-template app/web.yaml --max-limit 5 --save SAVED",
    f"ce {CLUSTER} --pods-from-template app/web.yaml,app/db.yaml --together --save SAVED",
    f"simulate {CLUSTER} --save SAVED",
    f"drain {CLUSTER} general-a1 --save SAVED",
    f"drain {KARMADA} Cluster/eu-1",
    f"resilience {CLUSTER} --by zone",
    f"resilience {OCM} --by region",
    f"compress {CLUSTER} --prices prices.csv --survive zone --headroom 10% --save SAVED",
    f"cc {CLUSTER} --prices prices.csv --price-column price -l kubernetes.io/os --max-limit 2",
    f"size {APP} --shapes shapes.yaml --prices prices.csv --largest-first --save SAVED",
    f"size {CLUSTER} --like general-a2 --replace kubernetes.io/hostname=general-a1 --headroom 5",
    f"compare {APP} --afresh --config default --config scheduler-config.yaml",
    "pools -f pools/cluster.yaml",
]


@pytest.mark.parametrize("line", LINES)
def test_every_output(run, line, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    saved = tmp_path / "saved.json"
    arguments = [saved if word == "SAVED" else word for word in line.split()]
    outputs = re.search(r"\{(table,.*?)\}", run(arguments[0], "--help").out)[1].split(",")
    shown = {}
    for output in outputs:
        status, shown[output], err = run(*arguments, "-o", output)
        assert status in (0, int(arguments[0] == "check")), err
        assert shown[output].strip()
    assert json.loads(shown["json"]).keys() == yaml.safe_load(shown["yaml"]).keys()
    if saved in arguments:
        assert run("schedule", "-f", saved).status == 0


def test_no_command_is_left_out(run):
    commands = set(re.findall(r"^ {2,4}([a-z]+)\b", run("--help").out, re.MULTILINE))
    assert "compress" in commands
    untried = commands - {line.split()[0] for line in LINES}
    assert not [each for each in untried if "{table," in run(each, "--help").out]


def test_blockers_are_grouped_with_root_causes_first(run):
    pods = [owned(f"w{n}", "a", app="w") for n in range(4)]
    world = node("a"), node("b", "100m"), budget("w", 1), *pods
    rows = run("drain", "a", *world).rows
    assert rows[1][:4] == ["default/w0", "a", "no", "room:"]
    assert rows[2][:4] == ["ReplicaSet", "default/w", "(3", "pods)"]
    assert run("drain", "a", "-o", "wide", *world).out.count("is spent") == 3
