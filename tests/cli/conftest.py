import json
from itertools import count
from typing import NamedTuple

import pytest

from kuberth.cli.main import main
from tests.builders import write


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [line.split() for line in self.out.splitlines()]


@pytest.fixture
def run(capfd, tmp_path):
    """Runs a command in this process. A mapping among its arguments stands for `-f FILE`."""
    numbers = count()

    def run(*arguments):
        argv = [str(each) for each in arguments if not isinstance(each, dict)]
        if manifests := [each for each in arguments if isinstance(each, dict)]:
            argv += ["-f", write(tmp_path / f"input-{next(numbers)}.json", *manifests)]
        try:
            status = main(argv)
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run
