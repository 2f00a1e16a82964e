"""The answer and the warnings are markup. Maps and tables are data, which the script draws."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from html import escape
from importlib.resources import files

from kuberth.reports.html.payload import payload
from kuberth.reports.page import Page, Table, table_lines
from kuberth.reports.text import counted, printable
from kuberth.version import __version__

_STYLES = "page.css", "map.css", "table.css"
_SCRIPTS = "elements.js", "search.js", "order.js", "table.js", "details.js", "map.js", "page.js"
_WARNINGS_UNFOLDED = 5


def page_html(page: Page, warnings: Sequence[str], about: Mapping[str, str] | None = None) -> str:
    """`about` has the facts under the answer, by label. Empty ones are left out."""
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    maps = [each for each in page.maps if each.tiles]
    tables = sorted((each for each in page.tables if each.rows), key=lambda each: not each.leads)
    data, left_out = payload(maps, tables)
    if left_out:
        cut = f"To stay under 10 MB, this page leaves out {', and '.join(left_out)}."
        page = replace(page, answer=[*page.answer, cut])
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(page.title)} - kuberth</title>
<style>{style}</style>
</head>
<body>
<main>
{_answer(page, about or {})}
{_warnings(warnings)}
<noscript>
<p>Maps, searching and sorting need JavaScript.</p>
{"".join(map(_plain_table, tables))}
</noscript>
</main>
<footer>kuberth {__version__}</footer>
<script type="application/json" id="payload">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _joined(names: Sequence[str]) -> str:
    return "\n".join((files(__package__) / name).read_text("utf-8") for name in names)


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    return escape(printable(text))


def _answer(page: Page, about: Mapping[str, str]) -> str:
    headline, *rest = page.answer
    mood, sign, meaning = ("good", "✓", "Passes") if page.is_good else ("bad", "!", "Take note")
    details = "".join(
        f"<p><code>{_text(line.strip())}</code></p>" if line[:1] == " " else f"<p>{_text(line)}</p>"
        for line in rest
    )
    facts = "".join(
        f"<div><dt>{_text(label)}</dt><dd>{_text(fact)}</dd></div>"
        for label, fact in about.items()
        if fact
    )
    return f"""<header class="{mood}">
<span class="sign" role="img" aria-label="{meaning}">{sign}</span>
<div><p class="title">{_text(page.title)}</p><h1>{_text(headline)}</h1>{details}</div>
<dl class="about">{facts}</dl>
</header>"""


def _warnings(warnings: Sequence[str]) -> str:
    if not warnings:
        return ""
    items = "".join(f"<li>{_text(each)}</li>" for each in warnings)
    return f"""<details class="warnings"{" open" * (len(warnings) <= _WARNINGS_UNFOLDED)}>
<summary>{counted(len(warnings), "warning")}</summary><ul>{items}</ul>
</details>"""


def _plain_table(table: Table) -> str:
    lines = "\n".join(map(_text, table_lines(table, wide=False)))
    return f"<section><h2>{_text(table.title)}</h2><pre>{lines}</pre></section>"
