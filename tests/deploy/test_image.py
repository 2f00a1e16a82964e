"""The Dockerfile, which no test builds."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_it_installs_every_extra_on_a_base_with_glibc():
    text = (ROOT / "Dockerfile").read_text()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert '".[all]"' in text
    assert set(re.split(r"[][,]", extras.pop("all")[0])[1:-1]) == extras.keys()
    assert re.search(r"^ARG BASE=python:[\d.]+-slim$", text, re.M)
