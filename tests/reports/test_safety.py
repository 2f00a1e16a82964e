"""Users' text stays text, and a page runs only its own script."""

import pytest

from kuberth.reports.html import page_html
from kuberth.reports.page import Lines, Map, Page, PodRow, Table, Tile
from tests.builders import node, pod
from tests.reports.pages import PHONE, SCROLLS_SIDEWAYS, html_of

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


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_text_stays_text_wherever_it_is(show, text):
    tile = Tile(text, text, {text: 0.1}, {text: 0.5}, "blocked", text, ([text], [text]))
    table = Table(text, [text, "B"], [[text, Lines([text, text])], ["a", "b"]], text)
    maps = [Map([tile], text, text, (text, "After"), lambda: [PodRow(*[text] * 7)])] * 2
    html = page_html(
        Page(text, [text, text, f" {text}"], False, [table], maps), [text], {text: text}
    )

    page = show(html, **PHONE)
    page.locator(".tiles > *").first.hover()
    shown = (
        "h1",
        ".about dt",
        ".about dd",
        ".holds",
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
    page.locator(".tiles > *").first.click()
    assert page.locator(".details td").all_text_contents() == [text] * 5
    page.get_by_role("searchbox").last.fill(text)
    assert page.title() == f"{text} - kuberth"
    assert page.locator("script").count() == 2
    assert page.locator("img, link").count() == 0
    assert not page.evaluate(SCROLLS_SIDEWAYS)


def test_hostile_names_in_the_input(show, report):
    names = [*HOSTILE, "\u202eevil\x1b[2J\n"]
    nodes = [node(name, zone=name) for name in names]
    given = *nodes, *(pod(name, "3") for name in names)
    page = show(report("schedule", *given))
    spelt = {*HOSTILE, "\\u202eevil\\x1b[2J\\n"}
    assert set(page.locator(".stage").first.locator("h4 bdi").all_text_contents()) == spelt
    pods = page.get_by_role("table", name="Placed pods").locator("td:nth-child(2)")
    assert set(pods.all_text_contents()) == spelt


def test_without_scripts_the_answer_and_tables_remain(show):
    table = Table("Moves", ["POD"], [[HOSTILE[3]]], "pod")
    page = show(html_of(tables=[table]), java_script_enabled=False)
    assert page.locator("h1").inner_text() == "The answer."
    assert page.locator("pre").inner_text() == f"POD\n{HOSTILE[3]}"


def test_the_policy_allows_only_the_pages_own_style_and_script(show):
    policy = show(html_of()).locator("meta[http-equiv]").get_attribute("content")
    assert [each.split("-")[0] for each in policy.split() if "'" in each] == [
        "'none';",
        "'sha256",
        "'sha256",
        "'none';",
        "'none';",
        "'script'",
    ]
