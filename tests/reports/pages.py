"""Inputs and ways to read a page, which the browser tests share."""

from pathlib import Path

from kuberth.reports.html import page_html
from kuberth.reports.page import Page
from tests.builders import pod

EXAMPLES = Path(__file__).parents[2] / "examples"
PHONE = {"viewport": {"width": 390, "height": 700}}
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"
CELLS_OFF_SCREEN = """[...document.querySelectorAll(".rows td")]
    .filter((cell) => cell.getBoundingClientRect().right > innerWidth).length"""
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "uid": "r", "controller": True}


def html_of(*, tables=(), maps=()):
    return page_html(Page("Title", ["The answer."], True, tables, maps), [])


def owned(name, cpu, on):
    return pod(name, cpu, on=on, meta={"ownerReferences": [OWNER]})


def column(page, number=1):
    return page.locator(f"tbody td:nth-child({number})").all_inner_texts()


def rows(page, table):
    found = page.get_by_role("table", name=table, exact=True).locator("tbody tr")
    return found.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.innerText))")


def labels(page, stage):
    tiles = page.get_by_role("group", name=stage).get_by_role("button")
    return tiles.evaluate_all("tiles => tiles.map(tile => tile.ariaLabel)")


def pods_of(page, node):
    """Clicks the node, and returns the state of each of its pods."""
    page.locator(f'.tile[aria-label^="{node},"]').last.click()
    return {name: state for name, state, *_ in rows(page, f"Pods of {node}")}


def about(page):
    labels, facts = (page.locator(f".about {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(labels, facts, strict=True))
