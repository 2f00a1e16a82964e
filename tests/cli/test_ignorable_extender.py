"""An extender that cannot be reached from here may still refuse nodes in the cluster."""

import pytest

from tests.builders import config, deployment, new, node, write
from tests.planning.test_check import running


@pytest.mark.parametrize(
    "question",
    [
        ("schedule", new(deployment("new", 1))),
        ("explain", "--pending", new(deployment("new", 1))),
        ("explain", "deploy/new", new(deployment("new", 1))),
        ("check", new(deployment("new", 1))),
        ("capacity", "deploy/web", "--max-limit=1"),
        ("drain", "a"),
        ("compare", "--config=default", new(deployment("new", 1))),
    ],
)
@pytest.mark.parametrize("verb", ["filter", "prioritize"])
def test_a_yes_without_its_filter_is_unknown(run, serve, tmp_path, question, verb):
    server = serve(**{verb: lambda handler: handler.answer(b"", 503)})
    path = write(tmp_path / "c.json", config(extenders=[server.config | {"ignorable": True}]))
    dump = running(node("a"), node("b"), deployment("web", 2))
    status, out, _ = run(*dump, *question, "--check", f"--config={path}")
    is_unknown = verb == "filter"
    assert (status, "might refuse" in " ".join(out.split())) == (is_unknown, is_unknown)
