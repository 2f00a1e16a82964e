"""Judges whether placement can do without a folder's file that could not be read.

Support bundles hold such files: discovery data, lists without kinds, and custom resources that
redaction has left invalid. In doubt a file is needed, since skipping it could change the answer.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from kuberth.files.documents import Document, looks_like_template
from kuberth.files.shapes import kind_by_shape
from kuberth.objects.kinds import VIEWS

_UNREAD_KINDS = re.compile(
    r"(API(Group|Resource|Service|Versions)|(Cluster)?Role(Binding)?|ComponentStatus|ConfigMap"
    r"|ControllerRevision|CustomResourceDefinition|Endpoints|EndpointSlice|Event|Ingress(Class)?"
    r"|Lease|NetworkPolicy|(Node|Pod)Metrics|Secret|SelfSubject\w+|ServiceAccount|Status"
    r"|\w+WebhookConfiguration)(List)?"
)
_READ_GROUPS = re.compile(
    r"(.*\.)?(karmada\.io|open-cluster-management\.io|aibee\.cn|keda\.sh|kuberth\.io"
    r"|(scheduling|kueue)\.x-k8s\.io)"
)
# In YAML, the keys of a document or of an item of its list. In JSON, those at any depth.
_FIELD = r"""(?m)(?:^(?:- |  )?%(key)s:[ \t]*["']?|"%(key)s"\s*:\s*")([\w./-]*)"""
_HOLDS_PODS = re.compile(rb"""\b(containers|replicas|allocatable)["']?\s*:""")
_DUMPED = re.compile(rb"""\b(uid|resourceVersion)["']?\s*:|\*\*\*HIDDEN\*\*\*""")


def is_dispensable(path: str, text: bytes, parsed: Sequence[Document]) -> bool:
    """Return whether the file holds nothing that placement reads.

    `parsed` holds its documents, or none if the text is not valid JSON or YAML.
    """
    if parsed:
        return all(_is_unread_document(path, each) for each in parsed)
    if looks_like_template(text):
        return False
    versions, kinds = (
        re.findall(_FIELD % {"key": key}, text.decode(errors="replace"))
        for key in ("apiVersion", "kind")
    )
    if kinds and kinds[0].endswith("List") and kinds[0] != "List" and b"\n---" not in text:
        versions, kinds = versions[:1], kinds[:1]  # Any other kind is in a reference.
    if "List" in kinds:
        kinds.remove("List")
        versions = [each for each in versions if each != "v1"]
    if not kinds or len(versions) > len(kinds):
        return False  # The text does not tell what every object is.
    if _HOLDS_PODS.search(text) and not _DUMPED.search(text):
        return False
    if all(map(_UNREAD_KINDS.fullmatch, kinds)):
        return True
    # Which operators' kinds make pods is not always known, so only stored ones can be spared.
    return len(versions) >= len(kinds) and bool(_DUMPED.search(text)) and _are_foreign(versions)


def _is_unread_document(path: str, document: Document) -> bool:
    try:
        data = msgspec.json.decode(document.raw)
    except msgspec.MsgspecError:
        return False
    if isinstance(data, dict) and data.get("kind") not in (None, "", "List"):
        return _is_unread(path, data)
    items = data.get("items") if isinstance(data, dict) else data
    return isinstance(items, list) and all(_is_unread(path, item) for item in items)


def _is_unread(path: str, item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    text = msgspec.json.encode(item)
    holds_pods = _HOLDS_PODS.search(text) and not _defines_kind(item)
    if not (kind := item.get("kind")):
        return not (holds_pods or kind_by_shape(item) or _names_read_kind(path))
    is_stored = _DUMPED.search(text) and _are_foreign([str(item.get("apiVersion"))])
    return bool(is_stored or _UNREAD_KINDS.fullmatch(str(kind)))


def _defines_kind(item: dict[str, Any]) -> bool:
    spec = item.get("spec")
    return isinstance(spec, dict) and spec.keys() >= {"group", "names"}


def _are_foreign(api_versions: Sequence[str]) -> bool:
    """Return whether all are of custom groups that no scheduler here reads."""
    groups = {each.rpartition("/")[0] for each in api_versions}
    read = {kind.group for kind in VIEWS}
    return all("." in g and g not in read and not _READ_GROUPS.fullmatch(g) for g in groups)


def _names_read_kind(path: str) -> bool:
    """Return whether the file or its folder is named after a kind, as `pods/default.json` is."""
    folder, file = os.path.split(path)
    names = {re.sub("[-_]", "", n).lower() for n in (os.path.basename(folder), file.split(".")[0])}
    kinds = {kind.kind.lower() for kind in VIEWS} | {"pv", "pvc", "pdb", "hpa"}
    return any(kind + ending in names for kind in kinds for ending in ("", "s", "es"))
