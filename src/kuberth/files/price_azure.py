"""Reads the items of Azure's Retail Prices API, whose names hold the terms of each price."""

import re
from collections.abc import Iterable, Iterator, Mapping

from kuberth.files.amounts import PriceCell
from kuberth.objects.errors import InputError
from kuberth.planning.prices import ON_DEMAND, SPOT, PriceKey

FIELDS = "armSkuName", "retailPrice", "type", "meterName", "productName"
"""Those that every item has, and by which the list is known."""

_READ = {each.lower(): each for each in (*FIELDS, "armRegionName", "currencyCode", "unitOfMeasure")}
_NOT_FOR_NODES = re.compile(r"low priority|cloud ?services", re.IGNORECASE)


def field_of(heading: str) -> str:
    """Return the field that a table's heading names, whatever its case and spacing."""
    return _READ.get(plain := re.sub(r"[\s_]", "", heading).lower(), plain)


def azure_prices(items: Iterable[tuple[str, object]]) -> Iterator[tuple[PriceKey, PriceCell]]:
    """Yield the pay-as-you-go and spot prices of the items, each of which comes with its place."""
    for where, item in items:
        if not isinstance(item, Mapping) or not item.keys() >= set(FIELDS):
            raise InputError(f"{where}: expected an item with {', '.join(FIELDS)}")
        kind, price, terms, meter, product = (str(item[each]) for each in FIELDS)
        if not kind or terms.lower() != "consumption" or _NOT_FOR_NODES.search(meter + product):
            continue
        key = PriceKey(
            kind,
            SPOT if "spot" in meter.lower() else ON_DEMAND,
            str(item.get("armRegionName", "")).lower(),
            "windows" if "windows" in product.lower() else "linux",
        )
        unit = f"{item.get('currencyCode', '')} {item.get('unitOfMeasure', '')}"
        yield key, PriceCell(f"{where}: {kind}", price, unit)
