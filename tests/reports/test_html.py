from pathlib import Path

import pytest

from kuberth.cli.main import main
from kuberth.reports.html import page_html
from kuberth.reports.page import Lines, Map, Page, Table, Tile
from tests.builders import deployment, node, pod, write

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    '"><img src=missing.png onerror=alert(2)>',
    "</noscript></title></style><link rel=stylesheet href=missing.css>",
    "${alert(3)} &lt;b&gt; \\u003c",
    "__proto__",
    "节点 🚀",
    "x" * 400,
]
PHONE = {"viewport": {"width": 380, "height": 700}}
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture
def report(capfd):
    def report(*arguments):
        assert main([*map(str, arguments), "-o", "html"]) == 0
        return capfd.readouterr().out

    return report


def html_of(*, tables=(), maps=()):
    return page_html(Page("Title", ["The answer."], True, tables, maps), [])


def column(page, number=1):
    return page.locator(f"tbody td:nth-child({number})").all_inner_texts()


def labels(page, stage):
    tiles = page.get_by_role("group", name=stage).get_by_role("img")
    return tiles.evaluate_all("tiles => tiles.map(tile => tile.ariaLabel)")


@pytest.mark.parametrize(
    "command",
    [
        "schedule -f app",
        "capacity -f app --pods-from-cluster deploy/shop/web",
        "simulate",
        "drain general-a2 --ignore-daemonsets",
        "resilience",
        "compress",
        "size -f app --shapes shapes.yaml --prices prices.csv",
        "compare --afresh --config default --config scheduler-config.yaml",
    ],
)
def test_every_command_has_the_answer_then_the_map_then_tables(show, report, monkeypatch, command):
    monkeypatch.chdir(EXAMPLES)
    name, *flags = command.split()
    page = show(report(name, "-f", "cluster.yaml", *flags), **PHONE)
    parts = page.locator("h1"), page.locator(".board"), page.locator("tbody").first
    tops = [each.bounding_box()["y"] for each in parts]
    assert tops == sorted(tops)
    assert page.title().startswith(name[:7].capitalize())
    assert page.locator(".stage").last.locator("h4").count() == 3
    assert not page.evaluate(SCROLLS_SIDEWAYS)


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_text_stays_text_wherever_it_is(show, text):
    tile = Tile(text, text, {text: 0.1}, {text: 0.5}, "blocked", text)
    table = Table(text, [text, "B"], [[text, Lines([text, text])], ["a", "b"]], text)
    maps = [Map([tile], text, text, (text, "After"))] * 2
    html = page_html(Page(text, [text, text, f" {text}"], False, [table], maps), [text])

    page = show(html, **PHONE)
    page.locator(".tiles > *").first.hover()
    shown = (
        "h1",
        "header code",
        ".warnings li",
        "h4 bdi",
        "th",
        "td",
        ".tip strong",
        ".tip p:last-child",
    )
    assert {page.locator(f"{each}:not(.tip table *)").first.text_content() for each in shown} == {
        text
    }
    assert page.title() == f"{text} - kuberth"
    assert page.locator("script").count() == 2
    assert page.locator("img, link").count() == 0
    assert not page.evaluate(SCROLLS_SIDEWAYS)


def test_hostile_names_in_the_input(show, report, tmp_path):
    names = [*HOSTILE, "\u202eevil\x1b[2J\n"]
    nodes = [node(name, zone=name) for name in names]
    given = write(tmp_path / "in.json", *nodes, *(pod(name, "3") for name in names))
    page = show(report("schedule", "-f", given))
    spelt = {*HOSTILE, "\\u202eevil\\x1b[2J\\n"}
    assert set(page.locator(".stage").first.locator("h4 bdi").all_text_contents()) == spelt
    pods = page.get_by_role("table", name="Placed pods").locator("td:nth-child(2)")
    assert set(pods.all_text_contents()) == spelt


def test_without_scripts_the_answer_and_tables_remain(show):
    table = Table("Moves", ["POD"], [[HOSTILE[3]]], "pod")
    page = show(html_of(tables=[table]), java_script_enabled=False)
    assert page.locator("h1").inner_text() == "The answer."
    assert page.locator("pre").inner_text() == f"POD\n{HOSTILE[3]}"


TILES = [
    Tile("a", "z1", {"cpu": 0.1, "gpu": 0.5}, {"cpu": 0.9, "gpu": 0.5}, note="Receives web"),
    Tile("b", "z1", {"cpu": 0.3}, None, "removed"),
    Tile("c", "", None, {"cpu": 1.2}, "added"),
]


def test_the_map_shows_before_and_after(show):
    page = show(html_of(maps=[Map(TILES)]))
    assert labels(page, "Before") == ["a, 50%", "b, 30%", "c, absent"]
    assert labels(page, "After") == ["a, 90%", "b, absent, removed", "c, 120%, added"]
    assert page.locator("h4").all_text_contents()[2:] == ["z1 1 node", "No zone 1 node"]
    assert not page.get_by_text("has none").is_visible()

    page.get_by_label("Load").select_option("gpu")
    assert labels(page, "Before")[:2] == ["a, 50%", "b, \N{EN DASH}"]
    assert page.get_by_text("has none").is_visible()

    page.get_by_label("Find a node").fill("WEB")
    assert page.locator(".tiles > :not([data-dimmed]) .name").all_text_contents() == ["a", "a"]


def test_the_keyboard_reaches_every_tile(show):
    page = show(html_of(maps=[Map(TILES)]))
    page.get_by_label("Load").focus()
    visited = []
    for key in "Tab", "ArrowRight", "End", "ArrowUp", "Tab":
        page.keyboard.press(key)
        visited.append(page.locator(".tip strong").inner_text())
    assert visited == ["a", "b", "c", "a", "a"]
    assert page.locator(".tip td").all_inner_texts() == [
        "Before",
        "After",
        "10%",
        "90%",
        "50%",
        "50%",
    ]
    page.keyboard.press("Escape")
    assert not page.get_by_role("tooltip").is_visible()


def test_long_names_keep_the_part_that_differs(show):
    names = "gke-production-default-pool-1a2b3c4d-x7k2", "ip-10-0-1-23.eu-west-1.compute.internal"
    page = show(html_of(maps=[Map([Tile(name, "z", {}, {}) for name in names])]))
    assert page.locator(".name :last-child").all_inner_texts() == ["-x7k2", "-1-23"]


def test_sorting_knows_amounts(show):
    rows = [
        ["node-10", "2Gi", "1/4 (25%)"],
        ["node-9", "-", "9/100 (9%)"],
        ["node-1", "900Mi", "-"],
    ]
    page = show(html_of(tables=[Table("T", ["NAME", "SIZE", "USED"], rows, "node")]))
    orders = []
    for heading in "NAME", "SIZE", "SIZE", "SIZE", "USED":
        page.get_by_role("button", name=heading).click()
        orders.append([int(name[5:]) for name in column(page)])
    assert orders == [[1, 9, 10], [1, 10, 9], [10, 1, 9], [10, 9, 1], [9, 10, 1]]


def test_5000_nodes(show, report, tmp_path):
    nodes = (node(f"node-{n}", zone=f"zone-{n % 3}") for n in range(5000))
    given = write(tmp_path / "in.json", *nodes, deployment("web", 3000, "1", "1Gi"))
    html = report("schedule", "-f", given)
    assert len(html) < 2_000_000
    page = show(html)
    assert page.locator(".tiles > *").count() == 10_000
    assert page.locator("*").count() < 12_000
    assert page.locator(".board").bounding_box()["height"] < 1500

    page.get_by_label("Find a node").fill("node-4999")
    page.locator(".tiles > :not([data-dimmed])").last.hover()
    assert page.locator(".tip strong").inner_text() == "node-4999"

    requests = page.locator("section").last
    requests.locator(".pager button").last.click()
    assert requests.locator("[role=status]").inner_text() == "26\N{EN DASH}50 of 5,000 nodes"
    requests.locator("input").fill("node-4999")
    assert column(requests) == ["node-4999"]
    assert requests.locator("tfoot td").first.inner_text() == "5,000 nodes"


def test_many_tiles_stand_by_load_and_several_maps_are_told_apart(show):
    tiles = [Tile(f"n{n}", "z", {"cpu": 0}, {"cpu": n // 60}) for n in range(61)]
    page = show(html_of(maps=[Map(tiles, stages=("a", "b")), Map(TILES, stages=("a", "c"))]))
    assert labels(page, "b")[:2] == ["n60, 100%", "n0, 0%"]
    assert page.locator("h2").all_inner_texts() == [f"Nodes by zone: a and {x}" for x in "bc"]
