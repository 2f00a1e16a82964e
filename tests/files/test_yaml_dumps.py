"""The fast reader of large YAML files either agrees with the complete reader, or gives up."""

import json
import random

import pytest
import yaml

from kuberth.files.read import read_objects
from kuberth.files.yaml_documents import yaml_documents
from kuberth.files.yaml_dumps import convert_dump
from kuberth.files.yaml_text import dump_yaml
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifest

WORDS = ["name", "kind", "items", "a", "k", "example.com/app:1", "two words", 'k:{"name":"a"}', "."]
UNQUOTED = r"""
y No on OFF null Null ~ true false yEs 0755 0o7 0x1F 1_000 08 1e3 3.0 .5 -1 +1 -0
.inf .nan 1e400 12:30 2001-01-01 = << --- ... - -- -a ? ?a : :a a: a:b abcdef: # a#b
&x *x !own !!str | |- |+ |2 > >- % @a `a {} [] {a} [a] { ] , ' '' " "" \ é
"""
HOSTILE = [
    *UNQUOTED.split(),
    *["", " ", "a ", "a :", "a : b", "a: b", "a #b", "a  b", "- a", "? a", "&x a", "!!int 1"],
    *["'a''b'", "'a: b'", "'a\\'", '"a: b"', '"a\\"b"', '"\\\\"', '"\\n"', '"\\/"', '"it\\\'s"'],
    *["{a: 1}", "[y, 1]", "... a", "--- a", "a\tb", "\ta", "a\rb", "a\x85b", "a\u2028b", "\x7f"],
    *["\ufeff", "\ufdd0", "\x00", "9" * 30, "k" * 200, "k" * 1100, "long text " * 20, "a\n\n b\n"],
]


def scalar(rng, hostility):
    if rng.random() >= hostility:
        return rng.choice(WORDS)
    return "".join(rng.choices(HOSTILE + WORDS, k=rng.choice([1, 1, 1, 2])))


def data(rng, depth=0):
    roll, size = rng.random(), rng.randint(0 if depth else 1, 4)
    if depth and (roll < 0.5 or depth > 4):
        return rng.choice([scalar(rng, 0.5)] * 5 + [None, True, 7, 0.5])
    if roll < 0.8:
        return {scalar(rng, 0.3 if depth else 0): data(rng, depth + 1) for _ in range(size)}
    return [data(rng, depth + 1) for _ in range(size)]


def unquoted(rng, column=0, depth=0):
    """Block YAML whose keys and values are pasted in as they are."""
    is_sequence = rng.random() < 0.3
    for _ in range(rng.randint(1, 3)):
        head = " " * column + ("-" if is_sequence else f"{scalar(rng, 0.08)}:")
        if depth > 2 or rng.random() < 0.6:
            yield f"{head} {scalar(rng, 0.3)}"
        elif is_sequence:
            first, *rest = unquoted(rng, column + 2, depth + 1)
            yield from (head + first[column + 1 :], *rest)
        else:
            yield from (head, *unquoted(rng, column + rng.choice([0, 1, 2, 2, 4]), depth + 1))


def damaged(rng, lines):
    for _ in range(rng.choice([0, 1, 1, 2])):
        at = rng.randrange(len(lines))
        line, margin = lines[at], " " * rng.randrange(7)
        lines[at : at + 1] = rng.choice(
            [
                [line, line],
                [" " + line],
                [margin + line.lstrip()],
                [line + scalar(rng, 1)],
                [line + " # note"],
                [line, margin + rng.choice(["", "# note", "---", "- a", scalar(rng, 0.5)])],
                [line, "", margin + scalar(rng, 0.5)],
                [line, "---"],
            ]
        )
    return rng.choice(["\n"] * 5 + ["\r\n"]).join(lines) + rng.choice(["\n", "\n", ""])


def meaning(documents):
    return repr([(line, json.loads(bytes(raw))) for line, raw in documents])


def is_converted(text, chunk_bytes):
    found = convert_dump(text.encode(), chunk_bytes)
    if found is not None:
        assert meaning(found) == meaning(yaml_documents(text.encode(), "in", pytest.fail)), text
    return found is not None


@pytest.mark.parametrize("seed", range(4))
def test_both_readers_agree_on_hostile_text(seed):
    rng, converted = random.Random(seed), 0
    for _ in range(1500):
        if rng.random() < 0.6:
            lines = list(unquoted(rng))
        else:
            written = yaml.safe_dump(data(rng), width=rng.choice([10, 80]), allow_unicode=True)
            lines = written.split("\n")
        # A repeated sequence takes the transitions that the first one has taught.
        lines *= rng.choice([1, 3]) if lines[0].startswith("- ") else 1
        converted += is_converted(damaged(rng, lines), rng.choice([1, 30, 1 << 16]))
    assert converted > 400


def test_what_kubectl_writes_is_converted():
    text = """\
apiVersion: v1
items:
- metadata:
    annotations:
      applied: |
        {"kind":"Pod"}

        # kept
      café: naïve
    managedFields:
    - fieldsV1:
        .: {}
        k:{"name":"app"}:
          f:image: {}
        ? k:{"name":"long"}
        : f:image: {}
  spec:
    args:
    - --flag=a b
    - '*'
    - "0755"
    - a long argument
      that is folded
  status:
    message: '0/3 nodes are available: 3 Insufficient
      cpu.'
    reason: a long reason
      that is folded
kind: List
"""
    assert is_converted(text, 1 << 16)


def large_list(extra=""):
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"pod-{n}", "uid": f"{n}-a"}}
        for n in range(20_000)
    ]
    return pods, dump_yaml({"apiVersion": "v1", "kind": "List", "items": pods}) + extra


def test_a_large_list_is_read_whole(tmp_path):
    pods, text = large_list()
    (path := tmp_path / "dump.yaml").write_text(text)
    assert [manifest(obj) for obj in read_objects([path], pytest.fail)] == pods


def test_an_error_in_a_large_file_names_its_line(tmp_path):
    _, text = large_list("- a: b: c\n")
    (path := tmp_path / "dump.yaml").write_text(text)
    with pytest.raises(InputError, match=f"dump.yaml:{len(text.splitlines())}: invalid YAML"):
        list(read_objects([path], pytest.fail))
