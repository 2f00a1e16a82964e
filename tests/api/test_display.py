"""Every answer is short at a prompt, and has a view for notebooks."""

import re
from pathlib import Path
from xml.etree import ElementTree

import msgspec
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
        kuberth.capacity(world, from_cluster=["deploy/web"]),
        kuberth.compare(world, {"a": None, "b": None}),
        kuberth.capacity_fleet(fleet, from_cluster=["deploy/web"]),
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
    assert tags <= {"div", "p", "b", "table", "tr", "th", "td", "span", "br"}
    assert not any("<b>$x" in view for view in views)
    assert "lack the label a=<b>$x$</b>" in "".join(ElementTree.fromstring(views[1]).itertext())


def test_a_long_list_shows_its_size(answers):
    explanation = next(each for each in answers if isinstance(each, kuberth.Explanation))
    assert "candidates=<60 items>" in repr(explanation)
    assert "60, of which the first 20" in explanation._repr_html_()


def test_a_cell_holds_words_and_no_code(answers):
    views = "".join(each._repr_html_() for each in answers)
    assert not re.search(r"[a-z]\([a-z_]+=|apiVersion|: ,", views)
    assert "plugin: NodeResourcesFit; reason: Insufficient cpu" in views


def test_many_answers_are_short_too_and_stay_plain_data():
    teams = [
        {"apiVersion": "resource.aibee.cn/v1alpha1", "kind": "Pool", "metadata": {"name": f"t{n}"}}
        for n in range(40)
    ]
    pools = kuberth.pool_status(kuberth.load(b.node("n"), *teams))
    assert repr(pools).endswith(" and 38 more]")
    assert "41, of which the first 20" in pools._repr_html_()
    assert msgspec.to_builtins(pools) == msgspec.to_builtins(list(pools))


@pytest.mark.parametrize("count", [kuberth.capacity, kuberth.capacity_fleet])
def test_a_name_in_the_place_of_a_template_says_where_it_belongs(count):
    with pytest.raises(kuberth.InputError, match=r"from_cluster=\['deploy/web'\]"):
        count(kuberth.load(b.node("n")), "deploy/web")
