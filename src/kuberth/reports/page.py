"""An answer for a person, before it is laid out as text or as HTML. All of it is plain text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kuberth.reports.text import left_out, paragraphs, table

_ROWS_SHOWN = 60

Mark = Literal["", "added", "removed", "drained", "blocked", "at risk"]


class Lines(tuple[str, ...]):
    """A cell with several sentences. HTML gives each a line of its own."""

    def __str__(self) -> str:
        return "; ".join(self)


def alternatives(lines: Iterable[str]) -> Lines:
    """Return a cell of which any one line will do."""
    return Lines(f"or {line}" if number else line for number, line in enumerate(lines))


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    noun: str
    """What one row is, for "and 12 more nodes"."""
    has_total: bool = False
    """Whether the last row sums up the others. HTML keeps that one in view."""
    legend: Mapping[str, str] = field(default_factory=dict)
    """What some of the columns mean, by heading. Only HTML shows it."""
    leads: bool = False
    """Whether it says what is in the way, or what to do. HTML puts it above the maps."""


@dataclass(frozen=True)
class Tile:
    """A node or a cluster. Its loads are by resource, from 0 to 1, and None while it is absent."""

    name: str
    group: str
    before: Mapping[str, float] | None
    after: Mapping[str, float] | None
    mark: Mark = ""
    note: str = ""
    holds: tuple[Sequence[str], Sequence[str]] | None = None
    """A few lines on the tile itself, before and after."""


class PodRow(NamedTuple):
    """A pod of a map, with its node before and after, or "" where it has none."""

    name: str
    source: str
    target: str
    note: str
    cpu: str
    memory: str
    other_requests: str


@dataclass(frozen=True)
class Map:
    tiles: Sequence[Tile]
    noun: str = "node"
    grouped_by: str = "zone"
    stages: tuple[str, str] = ("Before", "After")
    pods: Callable[[], Iterable[PodRow]] | None = None
    """Lists the pods of all the nodes. Only HTML calls it."""
    is_comparison: bool = False
    """Whether the stages are alternatives, between which no pod moves."""


@dataclass(frozen=True)
class Page:
    title: str
    answer: Sequence[str]
    """One sentence, and then any that qualify it. An indented line is a command."""
    is_good: bool
    """Whether --check passes."""
    tables: Sequence[Table] = ()
    maps: Sequence[Map] = field(default_factory=tuple)
    """Only HTML shows them."""


def together(pages: Sequence[Page]) -> Page:
    """Join several pages into one, under the title of the first."""
    return Page(
        pages[0].title,
        [line for page in pages for line in page.answer],
        all(page.is_good for page in pages),
        [table for page in pages for table in page.tables],
        [shown for page in pages for shown in page.maps],
    )


def page_text(page: Page, wide: bool) -> str:
    """Lay a page out for a terminal. The answer comes last, where it stays in sight."""
    return paragraphs([*(table_lines(each, wide) for each in page.tables), page.answer])


def table_lines(shown: Table, wide: bool) -> list[str]:
    rows = shown.rows if wide else shown.rows[:_ROWS_SHOWN]
    rest = len(shown.rows) - len(rows)
    lines = table(shown.header, rows) if rows else []
    return [*lines, left_out(rest, shown.noun)] if rest else lines
