"""Every answer is short at a prompt, and has a view for notebooks."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import kuberth
from tests import builders as b

pytestmark = pytest.mark.filterwarnings("ignore::kuberth.InputWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def answers():
    nodes = [b.node(f"n{number}") for number in range(60)]
    marked = b.pod("p", "1", nodeSelector={"a": "<b>$x$</b>"})
    world = kuberth.load(*nodes, b.deployment("web", 90, "1"), b.deployment("big", 9, "9"), marked)
    result = kuberth.schedule(world)
    fleet = kuberth.load(EXAMPLES / "karmada/clusters.yaml", EXAMPLES / "karmada/app")
    return [
        world,
        result,
        *result.causes,
        result.decisions[0],
        kuberth.simulate(result.world),
        kuberth.explain(world, "deploy/web"),
        kuberth.explain(world, "deploy/big"),
        kuberth.check(world),
        kuberth.make_room(result.world, "deploy/big"),
        kuberth.drain(result.world, "n0"),
        kuberth.resilience(result.world),
        kuberth.compress(result.world),
        kuberth.size(world),
        *kuberth.capacity(world, from_cluster=["deploy/web"]),
        kuberth.explain_fleet(fleet, "deploy/web"),
        kuberth.drain_fleet(fleet, "eu-1"),
        kuberth.resilience_fleet(fleet),
    ]


def test_a_repr_is_a_few_lines(answers):
    assert max(len(repr(each)) for each in answers) < 600


def test_the_view_is_small_and_keeps_text_as_text(answers):
    views = [each._repr_html_() for each in answers]
    assert max(map(len, views)) < 30_000
    tags = {each.tag for view in views for each in ElementTree.fromstring(view).iter()}
    assert tags <= {"div", "p", "b", "table", "tr", "th", "td", "span"}
    assert not any("<b>$x" in view for view in views)
    assert "lack the label a=<b>$x$</b>" in "".join(ElementTree.fromstring(views[1]).itertext())


def test_a_long_list_shows_its_size(answers):
    explanation = next(each for each in answers if isinstance(each, kuberth.Explanation))
    assert "candidates=<60 items>" in repr(explanation)
    assert "60, of which the first 20" in explanation._repr_html_()
