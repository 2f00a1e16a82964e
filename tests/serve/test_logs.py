"""Whatever text a record holds, it stays one line with the same fields."""

import json
import logging
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from kuberth.serve.logs import formatter
from kuberth.serve.options import LogOptions

FIELD = r'([\w./-]+)=(?:"(?:[^"\\]|\\.)*"|[^ "]*)(?: |$)'
KEYS = ["ts", "level", "msg", "logger", "pod_name", "pod"]


def line(style, message, **extra):
    head = {"name": "kuberth.test", "levelname": "WARNING", "msg": message}
    return formatter(LogOptions(format=style), "me-0").format(logging.makeLogRecord(head | extra))


@settings(derandomize=True, database=None, deadline=None)
@given(st.text('ab =%"\\\n\r\t\x1b\x85\u2028\udc80é'))
@example('a\\" level=error')
def test_text_cannot_forge_a_line_or_a_field(text):
    plain, structured = (line(style, text, pod=text) for style in ("text", "json"))
    assert (plain + structured).isprintable()
    assert re.fullmatch(f"(?:{FIELD})+", plain)
    assert re.findall(FIELD, plain) == list(fields := json.loads(structured)) == KEYS
    assert fields["msg"] == fields["pod"] == text


def test_extra_fields_cannot_replace_the_head():
    rendered = line("text", "Hello there", level="debug", event="x", pod_name="y", **{"a b": 1})
    head = 'level=warning msg="Hello there" logger=kuberth.test pod_name=me-0'
    assert rendered.partition(" ")[2] == f"{head} event=x a_b=1"
