"""`pools`, for a person and as data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kuberth.framework.answers import Loan, PoolStatus
from kuberth.pods.cache.usage import Usage
from kuberth.reports.nodes import node_map
from kuberth.reports.page import Page, Table
from kuberth.reports.text import counted

_AMOUNTS = "capacity", "allocatable", "requests", "deserved", "shared", "borrowed", "system", "free"
_MEANINGS = {
    "NODES": "How many nodes the pool owns.",
    "CAPACITY": "All that its nodes have.",
    "ALLOCATABLE": "What its nodes offer to pods.",
    "REQUESTS": "What the pods on its nodes request: deserved, shared and system together.",
    "DESERVED": "Requests of its own pods on its nodes.",
    "SHARED": "Requests of other pools' pods on its nodes, which is what it lends.",
    "BORROWED": "Requests of its own pods on other pools' nodes.",
    "SYSTEM": "Requests of the pods on its nodes that pools do not govern, such as DaemonSets'.",
    "FREE": "Allocatable less requests.",
}
_LOANS = {
    "PODS": "How many of the borrower's pods are on the lender's nodes.",
    "REQUESTS": "What those pods request together.",
}
_SHARES = {
    "DOMINANT": "The lender's resource of which the borrower holds the largest part.",
    "SHARE": "That part of the lender's allocatable amount.",
    "WEIGHT": "The weight in the borrower's Pool.",
    "WEIGHTED": "The share divided by the weight. The pool with the least borrows next.",
}


def pools_data(pools: Sequence[PoolStatus]) -> dict[str, Any]:
    return {"pools": pools}


def pools_page(
    pools: Sequence[PoolStatus],
    usage: Usage,
    wide: bool,
    pending: int = 0,
    is_scheduled: bool = False,
) -> Page:
    """`pending` counts the pods without a node, and `is_scheduled` says if they were tried."""
    amounts = _AMOUNTS if wide else _AMOUNTS[1:]
    shown = pools if pools[0].nodes or wide else pools[1:]  # The first is the default pool.
    rows = [
        (pool.name, len(pool.nodes), resource, *(getattr(pool, a)[resource] for a in amounts))
        for pool in shown
        for resource in _resources(pool, wide)
    ]
    loans = [
        (loan.borrower, pool.name, loan.pods, _requests(loan))
        for pool in pools
        for loan in pool.loans
    ]
    weights = {pool.name: f"{pool.weight:g}" for pool in pools}
    shares = [
        (
            pool.name,
            s.borrower,
            s.resource or "-",
            f"{s.dominant:.1%}",
            weights[s.borrower],
            f"{s.weighted:.3f}",
        )
        for pool in pools
        for s in pool.shares
    ]
    header = ["POOL", "NODES", "RESOURCE", *map(str.upper, amounts)]
    legend = {name: text for name, text in _MEANINGS.items() if name in header}
    tables = [
        Table("Pools", header, rows, "row", legend=legend),
        Table("Loans", ["BORROWER", "LENDER", *_LOANS], sorted(loans), "loan", legend=_LOANS),
        Table("Shares", ["LENDER", "BORROWER", *_SHARES], shares, "share", legend=_SHARES),
    ]
    pool_of = {node: pool.name for pool in pools for node in pool.nodes}
    nodes = node_map(usage, usage)
    tiles = [replace(tile, group=pool_of[tile.name]) for tile in nodes.tiles]
    borrowing = sum(loan.pods for pool in pools for loan in pool.loans)
    waiting = f" and {counted(pending, 'pod')} pending" if pending else ""
    answer = [
        f"{counted(len(pools) - 1, 'pool')} beside the default one, "
        f"with {counted(borrowing, 'pod')} on borrowed room{waiting}."
    ]
    if pending and not is_scheduled:
        answer.append("Pending pods hold no room. --after-schedule shows where they would go.")
    return Page(
        "Pools", answer, not pending, tables, [replace(nodes, tiles=tiles, grouped_by="pool")]
    )


def _resources(pool: PoolStatus, wide: bool) -> Iterator[str]:
    for resource, amount in pool.requests.items():
        is_used = amount != "0" or pool.borrowed[resource] != "0"
        if (
            wide
            or resource in ("cpu", "memory")
            or "/" in resource
            or (is_used and resource != "pods")
        ):
            yield resource


def _requests(loan: Loan) -> str:
    return ", ".join(f"{amount} {resource}" for resource, amount in loan.requests.items())
