"""Each command's page, as a reader meets it."""

import pytest

from tests.builders import deployment, node, pod
from tests.reports.pages import (
    CELLS_OFF_SCREEN,
    EXAMPLES,
    PHONE,
    SCROLLS_SIDEWAYS,
    about,
    owned,
    pods_of,
    rows,
)

NODES, APP = "-f cluster.yaml", "-f cluster.yaml -f app"
KARMADA = "-f karmada/clusters.yaml -f karmada/app"
OCM = "-f ocm/hub.yaml -f ocm/placements.yaml"


@pytest.fixture(autouse=True)
def _among_the_examples(monkeypatch):
    monkeypatch.chdir(EXAMPLES)


@pytest.mark.parametrize(
    ("command", "first"),
    [
        (f"schedule {APP}", "Root causes"),
        (f"capacity {APP} --pods-from-cluster deploy/shop/web", "Nodes by zone"),
        (f"simulate {NODES}", "Nodes by zone"),
        (f"drain general-a2 {NODES}", "Nodes by zone"),
        (f"drain general-a2 {NODES} --ignore-daemonsets=false", "Blockers"),
        (f"resilience {NODES} --by zone", "Nodes by zone"),
        (f"compress {NODES}", "Nodes by zone"),
        (f"size {APP} --shapes shapes.yaml --prices prices.csv", "Nodes by zone"),
        (
            f"compare {NODES} --afresh --config default --config scheduler-config.yaml",
            "Nodes by zone",
        ),
        (f"check {NODES} -f upgrade.yaml", "Workloads"),
        (f"explain {APP} sts/shop/search", "Ways to make search-0 fit"),
        (f"explain {APP} --pending", "Root causes"),
        (f"explain {KARMADA} deploy/web", "Clusters that web-deployment may use"),
        (f"capacity {KARMADA} --pods-from-cluster deploy/web", "Room on each cluster"),
        (f"drain Cluster/eu-1 {KARMADA}", "Clusters by region"),
        (f"resilience --by region {OCM}", "Losses"),
        ("pools -f pools/cluster.yaml", "Nodes by pool"),
    ],
)
def test_every_page_says_what_it_is_about_and_fits_a_phone(show, report, command, first):
    words = *command.split(), "--now", "2026-01-31T13:00:00+01:00", "--kubernetes-version", "1.35"
    page = show(report(*words), **PHONE)
    assert page.locator("h2").first.inner_text() == first
    assert about(page) == {
        "Input": ", ".join(words[n + 1] for n, word in enumerate(words) if word == "-f"),
        "Release": "Kubernetes 1.35, by --kubernetes-version",
        "Decided at": "2026-01-31 12:00:00 UTC",
    }
    assert (page.evaluate(SCROLLS_SIDEWAYS), page.evaluate(CELLS_OFF_SCREEN)) == (False, 0)


def test_a_live_cluster_is_named_and_its_credentials_are_not(show, report, plane):
    client = plane.client()
    for manifest in node("a"), pod("old", "1", on="a"), pod("waiting", "1"):
        client.create(manifest)
    client.patch(node("a"), {"spec": {"taints": None}})
    html = report("schedule", "--kubeconfig", plane.kubeconfig())
    page = show(html)
    assert about(page)["Cluster"] == f"test at {plane.url}"
    assert about(page)["Release"].endswith("by the server's version")
    assert pods_of(page, "a") == {"default/waiting": "newly placed", "default/old": "running"}
    assert plane.tokens["admin"] not in html


def test_each_refused_workload_has_advice(show, report):
    workloads = (deployment(f"w{n}", 1, str(5 + n)) for n in range(14))
    advice = [
        row[-1] for row in rows(show(report("schedule", node("a"), *workloads)), "What would help")
    ]
    assert {each.partition(",")[0] for each in advice} == {
        f"request 4 cpu instead of {5 + n}" for n in range(14)
    }


def test_a_workload_without_advice_is_told_why(show, report):
    gated = deployment("gated", 1, "1", schedulingGates=[{"name": "approval"}])
    page = show(
        report("schedule", node("a"), gated, *(deployment(f"w{n}", 1, "9") for n in range(99)))
    )
    page.get_by_label("Rows").first.select_option("100")
    advice = [row[-1] for row in rows(page, "What would help")]
    assert len(advice) == 100
    assert all(advice)


def test_explain_has_the_advice_the_obstacles_and_the_scores(show, report):
    page = show(
        report(
            "explain", "default/big", "default/small", node("a"), pod("big", "5"), pod("small", "1")
        )
    )
    assert rows(page, "Ways to make big fit") == [["request 4 cpu instead of 5", "1", "a"]]
    assert rows(page, "Obstacles for big")[0][0].startswith("NodeResourcesFit: asks 5 cpu")
    ((name, total, *scores),) = rows(page, "Nodes that fit small")
    assert (name, int(total)) == ("a", sum(map(int, scores)))


def test_making_room_starts_with_the_moves(show, report):
    world = node("a"), node("b"), owned("one", "2", "a"), owned("two", "2", "b"), pod("big", "3")
    page = show(report("explain", "--make-room", "default/big", *world))
    assert page.locator("h2").first.inner_text() == "Moves"
    assert pods_of(page, "a") == {
        "default/big": "newly placed",
        "default/one": "moves to b, wave 1",
    }


def test_a_fleets_tiles_say_who_gets_what(show, report):
    page = show(report("schedule", *OCM.split()))
    berlin = page.locator('.tile[aria-label^="berlin"] .holds')
    assert berlin.all_inner_texts() == ["", "shop/database\nshop/web"]
    berlin.last.click()
    assert "Gains shop/database, shop/web." in page.inner_text(".details")


def test_pools_is_not_green_while_pods_wait_and_explains_its_columns(show, report):
    page = show(report("pools", "-f", "pools/cluster.yaml", "-f", "pools/sweep.yaml"))
    assert page.inner_text("header.bad h1").endswith("pods pending.")
    pools = page.get_by_role("region", name="Pools", exact=True)
    assert {*pools.locator("th").all_inner_texts()} - {*pools.locator("dt").all_inner_texts()} == {
        "POOL",
        "RESOURCE",
    }


def test_gpu_indexes_do_not_look_like_a_count(show, report):
    page = show(report("schedule", "-f", "gpu/cluster.yaml", "-f", "gpu/jobs.yaml"))
    assert page.get_by_role("button", name="GPU INDEXES").is_visible()
    assert {row[3][0] for row in rows(page, "Placed pods")} == {"#"}


def test_pools_lists_a_borrowers_pod_on_the_lenders_node(show, report):
    page = show(
        report("pools", "-f", "pools/cluster.yaml", "-f", "pools/sweep.yaml", "--after-schedule")
    )
    assert [name[:13] for name in pods_of(page, "speech-1")] == ["default/sweep"]
