"""The map: its tiles, finding one, and its pods."""

import pytest

from kuberth.reports.page import Map, PodRow, Tile
from tests.builders import node, pod
from tests.reports.pages import PHONE, html_of, labels, owned, pods_of, rows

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


def test_many_tiles_stand_by_load_and_several_maps_are_told_apart(show):
    tiles = [Tile(f"n{n}", "z", {"cpu": 0}, {"cpu": n // 60}) for n in range(61)]
    page = show(html_of(maps=[Map(tiles, stages=("a", "b")), Map(TILES, stages=("a", "c"))]))
    assert labels(page, "b")[:2] == ["n60, 100%", "n0, 0%"]
    assert page.locator("h2").all_inner_texts() == [f"Nodes by zone: a and {x}" for x in "bc"]


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (
            "ip-10-0-1-23.eu.compute.internal ip-10-0-1-24.eu.compute.internal",
            "ip-10-0-1-23 ip-10-0-1-24",
        ),
        ("node.a.example.com node.b.example.com", "node.a node.b"),
        ("node.dc.example.com node.dc.example.org", None),
        ("10.0.1.23 10.0.1.24 gke-production-default-pool-1a2b3c4d-x7k2", None),
    ],
)
def test_names_keep_the_part_that_differs(show, names, shown):
    page = show(html_of(maps=[Map([Tile(name, "z", {}, {}) for name in names.split()])]), **PHONE)
    assert page.locator(".name").all_inner_texts() == (shown or names).split()
    assert page.locator(".name").evaluate_all(
        "all => all.every(n => n.scrollWidth <= n.clientWidth)"
    )


def test_a_tile_and_its_table_round_alike(show, report):
    sizes = range(20, 4001, 160)  # Each is a whole percentage and a half.
    world = [m for n in sizes for m in (node(f"n{n:04}"), pod(f"p{n}", f"{n}m", on=f"n{n:04}"))]
    page = show(report("schedule", *world))
    page.get_by_label("Load").select_option("cpu")
    in_table = [row[1].partition("(")[2][:-1] for row in rows(page, "Requests")]
    assert page.locator(".tile em").all_inner_texts() == in_table
    assert "12%" in in_table


@pytest.mark.parametrize("options", [{}, PHONE])
def test_finding_a_node_outlines_and_names_it_and_enter_selects_it(show, options):
    tiles = [Tile(f"worker-{n}", f"z{n % 20}", {"cpu": 0.1}, {"cpu": 0.5}) for n in range(900)]
    pods = [PodRow("shop/web-0", "worker-19", "worker-19", "", "1", "1Gi", "")]
    page = show(html_of(maps=[Map(tiles[::-1], pods=lambda: pods)]), **options)
    box, found = page.get_by_label("Find a node"), page.locator("[data-found]").last
    box.press_sequentially("worker-19")
    assert page.get_by_role("status").inner_text().endswith("of 11 nodes found: worker-19")
    assert page.locator(".tip strong").inner_text() == "worker-19"
    assert found.evaluate("tile => getComputedStyle(tile).outlineWidth") == "3px"
    assert page.evaluate("scrollY") > 0
    box.press("Enter")
    assert rows(page, "Pods of worker-19") == [["shop/web-0", "running", "1", "1Gi"]]
    assert all(each.evaluate(IS_IN_SIGHT) for each in (found, box, page.locator(".details h3")))
    box.press("Enter")
    assert page.locator(".details h3").inner_text().startswith("worker-199 ")
    box.press("Escape")
    assert not page.locator(".details").is_visible()
    for query in '"worker-19"', "pod:web-0":
        box.fill(query)
        assert page.get_by_role("status").inner_text() == "Found: worker-19"
    box.fill("absent")
    assert page.get_by_role("status").inner_text() == "0 nodes found"


IS_IN_SIGHT = """each => {
    const { x, y } = each.getBoundingClientRect();
    return each.contains(document.elementFromPoint(x + 4, y + 4));
}"""
A, B = node("a"), node("b")
RUNNING = A, B, owned("one", "2", "a"), owned("two", "1500m", "b")
STAYS, MOVES = {"default/one": "running"}, {"default/one": "moves to b, wave 1"}


@pytest.mark.parametrize(
    ("command", "manifests", "expected"),
    [
        (
            "schedule",
            [pod("new", "1", nodeSelector={"kubernetes.io/hostname": "a"})],
            STAYS | {"default/new": "newly placed"},
        ),
        (
            "schedule",
            [pod("two", "4", on="b", priority=9), pod("vip", "3", priority=5)],
            {"default/one": "evicted for default/vip", "default/vip": "newly placed"},
        ),
        ("drain a", [], MOVES),
        ("compress -l kubernetes.io/hostname=a", [], MOVES),
        ("size --replace kubernetes.io/hostname=a", [], MOVES),
        (
            "simulate --exclude-nodes a --drop-pods-of-excluded-nodes=false",
            [],
            {"default/one": "moves to b"},
        ),
        ("resilience", [owned("three", "2", "b")], {"default/one": "stranded if a is lost"}),
        (
            "capacity --pods-from-cluster default/one",
            [],
            STAYS | {"Pod default/one": "1 more would fit"},
        ),
    ],
)
def test_clicking_a_node_shows_its_pods(show, report, command, manifests, expected):
    assert pods_of(show(report(*command.split(), *RUNNING, *manifests)), "a") == expected


def test_a_plan_shows_what_arrives_and_what_blocks(show, report):
    page = show(report("drain", "a", *RUNNING, pod("bare", "100m", "1536Mi", on="a")))
    assert pods_of(page, "a")["default/bare"].startswith("blocks: ")
    assert ["100m", "1.5Gi"] in [row[2:] for row in rows(page, "Pods of a")]
    assert list(pods_of(page, "b").values()) == ["arrives from a, wave 1", "running"]
    page.get_by_role("button", name="Close").click()
    assert not page.locator(".details").is_visible()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    assert page.locator(".details h3").inner_text() == "a blocked"


def test_no_pod_moves_between_alternatives(show):
    pods = [PodRow("web", "a", "b", "", "1", "-", "")]
    page = show(
        html_of(maps=[Map(TILES, stages=("x", "y"), pods=lambda: pods, is_comparison=True)])
    )
    assert [pods_of(page, name)["web"] for name in "ab"] == ["here only with x", "here only with y"]
