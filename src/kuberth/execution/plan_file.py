"""Reads the plan that `drain`, `compress`, `size --replace` or `explain --make-room` wrote."""

from kuberth.files.content import name_of, read_text
from kuberth.files.documents import documents
from kuberth.objects.decode import convert, plain
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.selector_text import parse_selector
from kuberth.planning.stored_plan import KEY, ROOM_VERSION, VERSION, RoomPlan, StoredPlan


def read_plan(path: str, warn: Warn) -> StoredPlan:
    """Return the plan in a JSON or YAML file. One that cannot be carried out is an InputError."""
    name = name_of(path)
    found = documents(read_text(path), name, warn)
    whole = plain(found[0].raw, name) if len(found) == 1 else None
    block = whole.get(KEY) if isinstance(whole, dict) else None
    if not isinstance(block, dict):
        raise InputError(
            f"{name}: expected one plan with the key {KEY}, as `kuberth drain`, `compress`, "
            "`size --replace` and `explain --make-room` write for nodes with -o json"
        )
    where = f"{name}: {KEY}"
    if (version := block.get("version")) not in (VERSION, ROOM_VERSION):
        expected = f"the number {VERSION} or {ROOM_VERSION}"
        raise InputError(f"{where}: version: expected {expected}; make the plan again")
    if version == VERSION and "waiting" in block:
        raise InputError(f"{where}: waiting: needs version {ROOM_VERSION}; make the plan again")
    plan = convert(block, StoredPlan if version == VERSION else RoomPlan, where)
    if plan.refusal:
        raise InputError(f"{name}: cannot be carried out, because {plan.refusal}")
    parse_selector(plan.pod_selector or None, f"{where}: podSelector")
    nodes = {node.name for node in plan.nodes}
    owners = {(each.namespace, each.uid) for each in plan.owners}
    uids = [(f"node {node.name}", node.uid) for node in plan.nodes]
    for subject, uid in uids + [(f"pod {each.pod}", each.uid) for each in plan.evictions]:
        if not uid:
            raise InputError(f"{where}: {subject} has no uid; plan on a live cluster or its dump")
    if isinstance(plan, RoomPlan) and (strangers := set(plan.reopened) - nodes):
        raise InputError(f"{where}: reopened: {min(strangers)} is not among the nodes")
    for each in plan.evictions:
        if each.source not in nodes:
            raise InputError(f"{where}: pod {each.pod}: from: {each.source} is not among the nodes")
        if each.owner and (each.pod.partition("/")[0], each.owner) not in owners:
            raise InputError(f"{where}: pod {each.pod}: owner: is not among the owners")
    return plan
