"""`pools`, for a person and as data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kuberth.framework.answers import Loan, PoolStatus
from kuberth.pods.cache.usage import Usage
from kuberth.reports.nodes import node_map
from kuberth.reports.page import Map, Page, Table
from kuberth.reports.text import counted

_AMOUNTS = "capacity", "allocatable", "requests", "deserved", "shared", "borrowed", "system", "free"


def pools_data(pools: Sequence[PoolStatus]) -> dict[str, Any]:
    return {"pools": pools}


def pools_page(pools: Sequence[PoolStatus], usage: Usage, wide: bool) -> Page:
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
    tables = [
        Table("Pools", ["POOL", "NODES", "RESOURCE", *map(str.upper, amounts)], rows, "row"),
        Table("Loans", ["BORROWER", "LENDER", "PODS", "REQUESTS"], sorted(loans), "loan"),
    ]
    pool_of = {node: pool.name for pool in pools for node in pool.nodes}
    tiles = [replace(t, group=pool_of[t.name]) for t in node_map(usage, usage).tiles]
    borrowing = sum(loan.pods for pool in pools for loan in pool.loans)
    answer = (
        f"{counted(len(pools) - 1, 'pool')} beside the default one, "
        f"with {counted(borrowing, 'pod')} on borrowed room."
    )
    return Page("Pools", [answer], True, tables, [Map(tiles, grouped_by="pool")])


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
