"""The expected values are kubectl 1.34's."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kuberth.files.yaml_documents import yaml_documents
from kuberth.files.yaml_text import dump_yaml
from kuberth.objects.errors import InputError


def load(text):
    [(_, raw)] = yaml_documents(text.encode(), "in", pytest.fail)
    return json.loads(bytes(raw))


@pytest.fixture(params=["libyaml", "python"])
def either_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CBaseLoader", raising=False)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[y, NO, On, yEs, ~, Null, 'y']", [True, False, True, "yEs", None, None, "y"]),
        ("[0755, 0o7, 0x1F, -0b11, 1_000, 08]", [493, 7, 31, -3, 1000, 8]),
        ("[1e3, 3.0, .5, 1.10, 1e21]", [1000, 3, 0.5, 1.1, 1e21]),
        ("[123456789012345678901234567890]", [1.2345678901234568e29]),
        (
            "- 12:30\n- 2001-01-01\n- =\n- 1e400\n- ._5",
            ["12:30", "2001-01-01", "=", "1e400", "._5"],
        ),
        ("{y: a, 0x10: b, 1.50: c, 1e6: d}", {"true": "a", "16": "b", "1.5": "c", "1e+06": "d"}),
        ('[!!str 1, !!int "1", !own 1, ! 1, !!binary aGk=]', ["1", 1, "1", "1", "hi"]),
        ("{a: 1, a: 2}", {"a": 2}),
        ("{a: 2, <<: {a: 1, b: 1}, b: 3}", {"a": 1, "b": 3}),
        ("[&x {a: 1}, {<<: [*x, {a: 2, b: 2}]}]", [{"a": 1}, {"a": 1, "b": 2}]),
        ('{"<<": {a: 1}}', {"<<": {"a": 1}}),
        ("items: [&x {a: 1}, {<<: *x}]", {"items": [{"a": 1}, {"a": 1}]}),
        (r"""["it\'s", "a\\'", 'b\', c\'d]""", ["it's", "a\\'", "b\\", "c\\'d"]),
    ],
)
def test_meanings(text, expected):
    assert repr(load(text)) == repr(expected)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: .inf", "no .inf or .nan"),
        ("~: 1", "a key must be a string"),
        ("a: !!int b", "is not a !!int"),
        ("<<: 1", "needs a mapping"),
        ("&a [*a]", "needs a complete &a"),
        ("&a b\n---\n*a", "in:3: .*needs a complete &a"),
        ("[" * 201 + "]" * 201, "more than 200 levels"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_an_alias_bomb():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    with pytest.raises(InputError, match="aliases expand to more than 16 MiB"):
        load("a0: &a0 laugh\n" + levels)


def test_style():
    shared = {"cpu": "500m", "on": "0755"}
    assert dump_yaml({"a": [shared, shared], "b": {"c": []}}) == (
        'a:\n- cpu: 500m\n  "on": "0755"\n- cpu: 500m\n  "on": "0755"\nb:\n  c: []\n'
    )


strings = (
    st.text(max_size=8)
    | st.text("ayn01e.:-# \n'\\<_/", max_size=5)
    | st.sampled_from(["y", "no", "1e3", "0755", "0o7", "null", "<<", "12:30", "k" * 2000])
)
scalars = (
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e15, 1e15) | strings
)
data = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(strings, inner), max_leaves=12
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(data)
def test_what_is_written_reads_back_here_and_in_yaml_1_1(value):
    text = dump_yaml([value])
    assert load(text) == yaml.safe_load(text) == [value]
