"""Tables: sorting, searching, printing, and pages of the largest size."""

import random

from kuberth.reports.html import payload
from kuberth.reports.page import Map, PodRow, Table, Tile
from tests.builders import deployment, node
from tests.reports.pages import column, html_of, pods_of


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


MOVES = [
    [1, "shop/web-2", "worker-1", "has the taint team=web."],
    [2, "shop/web-20", "worker-10", "Goes to worker-1."],
    [12, "shop/db-0", "worker-1.example.com", "no node (a+b)"],
]


def test_search_can_be_exact_and_by_column(show):
    page = show(html_of(tables=[Table("T", ["WAVE", "POD", "MOVES TO", "WHY"], MOVES, "move")]))
    expected = {
        "worker-1": "1 2 12",
        '"worker-1"': "1 2",
        "=WORKER-1": "1 2",
        "\N{LEFT DOUBLE QUOTATION MARK}worker-10": "2",
        "moves-to:worker-1": "1",
        "wave:2": "2",
        "wave=1": "1",
        "wave 2": "2",
        "wave:": "1 2 12",
        "pod:web-2": "1",
        "pod:web* wave:2": "2",
        'why:"no node"': "12",
        "team=web": "1",
        "(a+b": "12",
        "why:db": "",
    }
    box = page.get_by_role("searchbox")
    box.focus()
    assert "wave, pod, moves-to, why" in page.locator(".hint:visible").inner_text()
    assert "wave:2" in page.locator(".help:visible").inner_text()
    found = {}
    for query in expected:
        box.fill(query)
        found[query] = " ".join(column(page))
    assert found == expected


def test_printing_keeps_all_rows(show):
    page = show(html_of(tables=[Table("T", ["POD"], [[n] for n in range(130)], "pod")]))
    page.evaluate(
        "addEventListener('beforeprint', () => window.n = document.querySelectorAll('td').length)"
    )
    page.pdf()
    assert (page.evaluate("n"), len(column(page))) == (130, 25)


def test_5000_nodes(show, report):
    nodes = (node(f"node-{n}", zone=f"zone-{n % 3}") for n in range(5000))
    given = *nodes, deployment("web", 3000, "1", "1Gi")
    html = report("schedule", *given)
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


def test_the_largest_cluster_fits_whole(show):
    """Every one of 150,000 pods moves, so both the map and a table name it."""
    rng = random.Random(1)
    nodes = [
        f"ip-10-{n % 97}-{n // 97}-{rng.randrange(256)}.eu-west-1.compute.internal"
        for n in range(5000)
    ]
    names = (
        f"team-{n // 100}/checkout-api-{n // 15 * 7919:09x}-{rng.getrandbits(24):x}"
        for n in range(150_000)
    )
    pods = [PodRow(name, *rng.sample(nodes, 2), "", "250m", "1Gi", "") for name in names]
    tiles = [Tile(name, "z", {"cpu": rng.random()}, {"cpu": rng.random()}) for name in nodes]
    moves = Table("Moves", ["POD", "FROM", "TO"], [each[:3] for each in pods], "move")
    html = html_of(tables=[moves], maps=[Map(tiles, pods=lambda: pods)])
    assert len(html.encode()) < 10_000_000
    assert "leaves out" not in html
    assert set(pods_of(show(html), nodes[7])) == {each.name for each in pods if nodes[7] in each}


def test_a_page_that_is_too_large_says_what_it_leaves_out(show, monkeypatch):
    monkeypatch.setattr(payload, "MOST_BYTES", 10_000)
    rng = random.Random(1)
    pods = [PodRow(f"{rng.getrandbits(64):x}", "a", "a", "", "1", "-", "") for _ in range(2000)]
    pods.append(PodRow("new", "", "a", "", "1", "-", ""))
    table = Table("Pods", ["POD"], [[each.name] for each in pods], "pod")
    page = show(html_of(tables=[table], maps=[Map([Tile("a", "z", {}, {})], pods=lambda: pods)]))
    shown = pods_of(page, "a")
    rest = f"{len(pods) - len(shown):,}"
    assert shown["new"] == "newly placed"
    assert len(page.locator("#payload").text_content()) <= 10_000
    assert f"leaves out {rest} pods of the table Pods, and {rest} pods" in page.inner_text("header")
    assert "left out" in page.inner_text(".details")
    assert page.get_by_role("status").last.inner_text().endswith(f"{rest} more left out")
