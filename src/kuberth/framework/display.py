"""How answers show themselves at a Python prompt and in a notebook, however large they are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import islice
from typing import TypeVar

from msgspec import Struct

_WIDEST = 80
"""A value whose text is longer is cut, or replaced by its size."""
_MOST_ROWS = 20
_MOST_ANSWERS = 3
"""The `repr` of several answers shows this many."""
_LONGEST_CELL = 800


class Answer(Struct, frozen=True, kw_only=True):
    """An answer with a short `repr`, and with tables for Jupyter."""

    def __repr__(self) -> str:
        return _brief(self)

    def _repr_html_(self) -> str:
        return html_view(type(self).__name__, _members(self))


_A = TypeVar("_A", bound=Answer)


class AnswerList(list[_A]):
    """A list of answers that shows itself as one answer does."""

    def __repr__(self) -> str:
        return f"[{_first(map(repr, self), len(self), _MOST_ANSWERS)}]"

    def _repr_html_(self) -> str:
        return self[0]._repr_html_() if len(self) == 1 else html_view("", {"answers": self})


class AnswerDict(dict[str, _A]):
    """Named answers, which a notebook shows as one table."""

    def _repr_html_(self) -> str:
        return html_view("", {"answers": self})


def _first(texts: Iterable[str], count: int, most: int, separator: str = ", ") -> str:
    rest = f" and {count - most:,} more" if count > most else ""
    return separator.join(islice(texts, most)) + rest


def _brief(value: Struct) -> str:
    """Return a `repr` without empty members, in which a long collection gives only its size."""
    members = _members(value).items()
    shown = (f"{name}={_member(item)}" for name, item in members if not _is_empty(item))
    return f"{type(value).__name__}({', '.join(shown)})"


def _member(value: object) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= _WIDEST else f"{value[:_WIDEST]}...")
    if not isinstance(value, Struct | Mapping | tuple | list):
        return repr(value)
    if isinstance(value, Struct):
        return text if len(text := _brief(value)) <= 3 * _WIDEST else f"<{type(value).__name__}>"
    if len(value) <= _MOST_ROWS and len(text := repr(value)) <= _WIDEST:
        return text
    return f"<{len(value):,} {'item' if len(value) == 1 else 'items'}>"


def _members(answer: Struct) -> dict[str, object]:
    """Return an answer's fields, after `feasible` and the like if those are properties."""
    verdicts = [name for name in ("feasible", "resilient") if hasattr(answer, name)]
    return {name: getattr(answer, name) for name in (*verdicts, *answer.__struct_fields__)}


def html_view(title: str, members: Mapping[str, object]) -> str:
    """Return markup with the simple members in one table, and a table for each list of records."""
    flat = dict(_flattened(members))
    lists = {name: found for name, value in flat.items() if (found := _records(value))}
    simple = [(name, value) for name, value in flat.items() if name not in lists]
    parts = [f"<p><b>{escape(title)}</b></p>", _table((), simple)]
    for name, (count, rows) in lists.items():
        header = [key for key in rows[0] if any(not _is_empty(row[key]) for row in rows)]
        cut = f", of which the first {len(rows)}" if count > len(rows) else ""
        parts.append(f"<p><b>{escape(name)}</b>: {count:,}{cut}</p>")
        parts.append(_table(header, [[row[key] for key in header] for row in rows]))
    return f"<div>{''.join(parts)}</div>"


def _flattened(members: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in members.items():
        if isinstance(value, Struct):
            yield from _flattened(_members(value), f"{prefix}{name}.")
        elif not _is_empty(value):
            yield f"{prefix}{name}", value


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | Mapping | tuple | list) and not value)


def _records(value: object) -> tuple[int, list[dict[str, object]]] | None:
    """Return the size and the first rows of a collection of records, or None for anything else."""
    if isinstance(value, Mapping):
        first = [({"name": key}, item) for key, item in islice(value.items(), _MOST_ROWS)]
    elif isinstance(value, tuple | list):
        first = [({}, item) for item in value[:_MOST_ROWS]]
    else:
        return None
    if not all(isinstance(item, Struct) for _, item in first):
        return None
    return len(value), [key | _members(item) for key, item in first]


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    head = "".join(f'<th style="text-align:left">{escape(name)}</th>' for name in header)
    cells = ("".join(f'<td style="text-align:left">{_cell(c)}</td>' for c in row) for row in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in (head, *cells) if row)}</table>"


def _cell(value: object) -> str:
    if len(text := _text(value)) > _LONGEST_CELL:
        text = f"{text[:_LONGEST_CELL]}..."
    # Jupyter would take the text between two dollar signs for a formula.
    return escape(text).replace("$", "<span>$</span>").replace("\n", "<br/>")


def _text(value: object) -> str:
    """Return a value in words. A manifest gives only its name, and each sentence gets a line."""
    if isinstance(value, Struct):
        return "; ".join(f"{name}: {_text(item)}" for name, item in _flattened(_members(value)))
    if isinstance(value, Mapping):
        if "kind" in value and isinstance(metadata := value.get("metadata"), Mapping):
            return f"{value['kind']}/{metadata.get('name')}"
        first = islice(value.items(), _MOST_ROWS)
        texts = [f"{key}" if _is_empty(item) else f"{key}: {_text(item)}" for key, item in first]
    elif isinstance(value, tuple | list):
        texts = [_text(item) for item in value[:_MOST_ROWS]]
    else:
        return "" if value is None else str(value)
    separator = "\n" if any(text.count(" ") > 1 for text in texts) else ", "
    return _first(texts, len(value), _MOST_ROWS, separator)
