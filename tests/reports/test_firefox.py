"""What differs most between browsers: input, layout, printing and unpacking."""

import pytest

from kuberth.reports.html import payload
from kuberth.reports.page import Table
from tests.builders import node
from tests.reports.firefox import ENTER
from tests.reports.pages import CELLS_OFF_SCREEN, SCROLLS_SIDEWAYS, html_of, owned


@pytest.fixture
def show(firefox, tmp_path):
    def show(html, width=1280):
        (path := tmp_path / "report.html").write_text(html, "utf-8")
        firefox.open(path, width)
        return firefox

    yield show
    assert firefox.incidents == []


@pytest.mark.parametrize("width", [390, 1280])
def test_finding_and_selecting_a_node(show, report, width):
    name = "<img src=missing.png onerror=alert(1)>"
    nodes = (node(f"worker-{n}", zone=f"z{n % 9}") for n in range(300))
    world = *nodes, owned(name, "1", "worker-1"), owned("web", "1", "worker-8")
    page = show(report("drain", "worker-1", *world), width)
    page.click(".map input")
    page.type('"worker-8"')
    assert page.texts(".map [role=status], .tip strong") == ["Found: worker-8", "worker-8"]
    assert (
        0
        < page.evaluate('document.querySelectorAll("[data-found]")[1].getBoundingClientRect().y')
        < 700
    )
    page.type(ENTER)
    assert page.texts(".details td")[:2] == ["default/web", "running"]
    page.click(".details .heading button")
    page.click(".tiles .drained")
    assert page.texts(".details td")[0] == f"default/{name}"
    assert page.evaluate(f"[{SCROLLS_SIDEWAYS}, {CELLS_OFF_SCREEN}]") == [False, 0]


def test_a_packed_table_is_searched_sorted_and_printed(show, monkeypatch):
    monkeypatch.setattr(payload, "MOST_BYTES", 3000)
    rows = [[n % 13, f"a-pod-with-a-long-name-{n}"] for n in range(130)]
    page = show(html_of(tables=[Table("Moves", ["WAVE", "POD"], rows, "move")]))
    assert page.texts("#payload")[0].startswith('"')
    page.evaluate(
        "addEventListener('beforeprint', () => window.n = document.querySelectorAll('td').length)"
    )
    page.print()
    assert page.evaluate("n") == 2 * 130
    page.click("th button")
    assert page.texts("td:first-child")[:11] == ["0"] * 10 + ["1"]
    page.click("input")
    page.type("wave:2")
    assert page.texts("td:first-child") == ["2"] * 10
