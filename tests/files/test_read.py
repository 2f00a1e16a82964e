import codecs
import gzip
import io
import json
import os
import random

import pytest

from kuberth.files import content
from kuberth.files.read import read_document, read_objects
from kuberth.files.yaml_text import dump_yaml
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifest

NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "a", "annotations": {"note": "Zürich 😀"}},
    "status": {"allocatable": {"cpu": "4", "pods": "110"}},
}
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web", "labels": {"app": "web"}},
    "spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": 0.5}}}]},
}
LOGS = """\
==== START logs for container app of pod default/web ====
{"kind": "Pod", "half": [
---
no line break==== END logs for container app of pod default/web ====
"""


def listed(*items, kind="List"):
    return {"apiVersion": "v1", "kind": kind, "items": list(items)}


def untyped(obj):
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


def text(data):
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


NODES, PODS = listed(untyped(NODE), kind="NodeList"), listed(untyped(POD), kind="PodList")
FORMS = {
    "list": text(listed(NODE, POD)),
    "array": text([NODE, None, POD]),
    "nested lists": text(listed(listed(NODE), listed(PODS))),
    "typed lists": text(NODES) + text(listed(kind="JobList") | {"items": None}) + text(PODS),
    "misspelt list": text(listed(NODE, POD, kind="list")),
    "no kinds": text({"items": [untyped(NODE), untyped(POD)]}),
    "concatenated": json.dumps(NODE) + json.dumps(POD),
    "lines": f"{json.dumps(NODE)}\n\n{json.dumps(POD)}\n",
    "json documents": f"{text(NODE)}---\n{text(POD)}",
    "json then yaml": f"{text(NODE)}---\n{dump_yaml(POD)}",
    "yaml list": dump_yaml(listed(NODE, POD)),
    "helm": f"---\n# Source: a\n---\n{dump_yaml(NODE)}...\n---\n\n--- # b\n{dump_yaml(POD)}---\n",
    "flow yaml": f"{{kind: List, items: [{json.dumps(untyped(NODE), ensure_ascii=False)}, {POD}]}}",
    "joined with marks": f"{dump_yaml(NODE)}---\n\ufeff{dump_yaml(POD)}",
    "cluster-info": text(NODES) + LOGS + text(PODS) + LOGS,
    "cluster-info yaml": f"{dump_yaml(NODES)}{LOGS}---\n{dump_yaml(PODS)}",
}
ENCODINGS = {
    "utf-8": str.encode,
    "bom and crlf": lambda form: form.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda form: form.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda form: form.encode("utf-16-le"),
    "utf-16-be": lambda form: form.encode("utf-16-be"),
    "marked utf-16-be": lambda form: codecs.BOM_UTF16_BE + form.encode("utf-16-be"),
    "gzip in parts": lambda form: (
        gzip.compress(form[:9].encode()) + gzip.compress(form[9:].encode())
    ),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects(read, warnings, form, encoding):
    objects = read(ENCODINGS[encoding](FORMS[form]))
    assert [type(obj).__name__ for obj in objects] == ["Node", "Pod"]
    assert [manifest(obj) for obj in objects] == [NODE, POD]
    assert not warnings


def test_logs_may_hold_any_bytes(read):
    assert len(read((text(PODS) + LOGS).encode().replace(b"half", b"\xff\x1b"))) == 1


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text(POD).encode())))
    )
    assert [obj.describe() for obj in read_objects(["-"], pytest.fail)] == ["<stdin>: Pod web"]


def test_an_empty_standard_input_is_an_error(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"")))
    with pytest.raises(InputError, match="<stdin> is empty"):
        list(read_objects(["-"], pytest.fail))


def test_a_pipe():
    reading, writing = os.pipe()
    with open(writing, "w") as pipe:
        pipe.write(dump_yaml(POD))
    with open(reading):
        assert [obj.name for obj in read_objects([f"/dev/fd/{reading}"], pytest.fail)] == ["web"]


def test_documents_know_their_line(read):
    assert [obj.source.where for obj in read(FORMS["lines"])] == ["in:1", "in:3"]
    assert [obj.source.where for obj in read(f"# a\n---\n{POD}\n---\n\n{POD}")] == ["in:3", "in:6"]


def test_pods_from_yaml_share_a_spec(read):
    first, second = read(f"{dump_yaml(POD)}---\n{dump_yaml(listed(POD))}")
    assert first.spec is second.spec


@pytest.mark.parametrize("empty", ["", "# nothing\n---\n", "[]", listed(), {"kind": "PodList"}])
def test_a_file_without_objects_warns(read, warnings, empty):
    assert read(empty) == []
    assert warnings == ["in holds no Kubernetes objects"]


def test_yaml_joined_without_a_separator_warns(read, warnings):
    assert [obj.name for obj in read(dump_yaml(listed(NODE)) + dump_yaml(listed(POD)))] == ["web"]
    assert "is a `---` missing?" in warnings[0]


def test_a_custom_resource_may_be_called_a_list(read):
    custom = {
        "apiVersion": "a.io/v1",
        "kind": "AccessList",
        "metadata": {"name": "a"},
        "items": ["b"],
    }
    assert [obj.kind for obj in read(listed(custom))] == ["AccessList"]


def test_generate_name_stands_for_a_name(read):
    assert read(POD | {"metadata": {"generateName": "web-"}})[0].metadata.generate_name == "web-"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{\n"kind": "Pod"\n"spec": {}}', "in:3: invalid JSON: expected ',' or '}'"),
        ('{"kind": "List",\n"items": [', "in:2: invalid JSON: it ends too early"),
        (f"{json.dumps(POD)}\n{json.dumps(POD)}\noops", "in:3: invalid JSON"),
        ("a:\n\tb: 1", "in:2: invalid YAML: .*not tabs"),
        ("```yaml\na: 1\n```", "in:1: .*Markdown"),
        ("a:\u00a01\nb: 2", "no-break"),
        ("// exported\n" + text(POD), "// comments"),
        ("a: 1\nb: \x01", "in:2: invalid YAML"),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}", "in:3: .*helm template"),
        (b'{"kind": "Pod",\n"note": "\xe9"}', "in:2: byte 0xe9 is not valid UTF-8"),
        (b"\xff\xfea\x00b", "in: is not valid UTF-16"),
        (b"PK\x03\x04\x00\x00", "in: is not JSON or YAML text"),
        (gzip.compress(b"a: 1", mtime=0)[:-5], "in: is a damaged gzip file"),
        ("NAME READY\nweb 1/1", "in:1: .*plain text"),
        (text(PODS) + LOGS[:70], "these logs never end"),
        (listed(NODE, 3), r"in: items\[1\]: expected a Kubernetes object, got the number 3"),
        (listed(NODE, POD | {"spec": 3}), r"in: items\[1\]: Pod web: spec: expected a mapping"),
        (listed(POD | {"metadata": {}}), r"in: Pod: items\[0\].metadata.name: is required"),
        ({"kind": "List", "items": {}}, "in: List: items: expected a list"),
        ({"kind": "List", "Items": [POD]}, "in: List: items: expected a list"),
        ({"metadata": {"name": "a"}, "spec": {"template": {}}}, "in: kind: is missing for a"),
        ({"api_version": "v1", "kind": "Pod"}, "camelCase"),
        ({"kind": "PodList", "items": [{"api_version": None, "kind": None}]}, "camelCase"),
        ('{"kind": "Pod", "spec": {"priority": 1e999}}', "in: .*out of range"),
    ],
)
def test_bad_input(read, bad, message):
    with pytest.raises(InputError, match=message):
        read(bad)


def test_a_missing_file(save):
    with pytest.raises(InputError, match="absent: No such file"):
        list(read_objects(["absent"], pytest.fail))


def test_damage_gives_objects_or_an_input_error(read):
    rng, forms, refused = random.Random(1), list(FORMS.values()), 0
    scraps = [*'{}[]:,"\n-&*!#\\\0', "null", "1e999", "<<", "\udcff", "---\n", '"items":', ""]
    for _ in range(1500):
        form = rng.choice(forms)
        at = rng.randrange(len(form))
        damaged = form[:at] + rng.choice(scraps) + form[at + rng.choice([0, 1, 5, 999]) :]
        try:
            objects = read(damaged.encode(errors="surrogateescape"))
        except InputError:
            refused += 1
        else:
            assert all(obj.kind for obj in objects)
    assert 0 < refused < 1500


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(content, "MAX_BYTES", 1000)
    for large in (b" " * 1001, gzip.compress(b" " * 1001)):
        with pytest.raises(InputError, match="the limit for one file"):
            read(large)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b" " * 1001)))
    with pytest.raises(InputError, match="the limit for one file"):
        read_document("-")


def test_a_gzip_bomb(read):
    with pytest.raises(InputError, match="more than 400 times its size"):
        read(gzip.compress(b" " * 2**22) * 1000)


@pytest.mark.parametrize("start", ['{"a":', "a: "])
def test_deep_nesting(read, start):
    with pytest.raises(InputError, match="nest"):
        read(start + "[" * 10**6)


def test_deep_lists(read):
    with pytest.raises(InputError, match="lists more than 20 deep"):
        read('{"items":[' * 21 + "]}" * 21)


def test_read_document(save):
    assert read_document(save("---\na: [0x10]\n".encode("utf-16"))) == {"a": [16]}


@pytest.mark.parametrize(
    ("bad", "message"), [("", "found 0"), ("a: 1\n---\nb: 2", "found 2"), ("[1]", "a mapping")]
)
def test_read_document_wants_one_mapping(save, bad, message):
    with pytest.raises(InputError, match=message):
        read_document(save(bad))
