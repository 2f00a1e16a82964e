import csv
import gzip
import json
import re

import pytest

from kuberth import load
from kuberth.api.prices import prices_of
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node
from kuberth.planning.prices import node_prices
from tests.builders import node

PRICES = {"m6i.large": 0.107, "g5.4xlarge": 1.813}
CSV = "instance type,price\nm6i.large,0.107\ng5.4xlarge,1.813\n"
AZURE = """\
currencyCode,retailPrice,unitPrice,armRegionName,meterName,productName,unitOfMeasure,type,armSkuName
USD,3,2,eu,M,Virtual Machines M Series,1 Hour,Consumption,m
USD,1,0.5,eu,M Spot,Virtual Machines M Series,1 Hour,Consumption,m
USD,4,4,eu,M Low Priority,Virtual Machines M Series,1 Hour,Consumption,m
USD,5,5,eu,M,Virtual Machines M Series Windows,1 Hour,Consumption,m
USD,6,6,eu,M,Virtual Machines M Series Windows,1 Hour,DevTestConsumption,m
USD,7,7,eu,M,M Series Cloud Services,1 Hour,Consumption,m
USD,900,900,eu,M,Virtual Machines M Series,1 Hour,Reservation,m
USD,8,8,us,M,Virtual Machines M Series,1 Hour,Consumption,m
"""
TYPE = "node.kubernetes.io/instance-type"


def by_type(given):
    prices = prices_of(given, (), print)
    return prices and {key.instance_type: price for key, price in prices.amounts.items()}


@pytest.fixture
def read(tmp_path):
    def read(content, name="prices.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return by_type(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        gzip.compress(CSV.encode(), mtime=0),
        "m6i.large,0.107\ng5.4xlarge,1.813",
        "sep=;\nType;Cost\nm6i.large;0,107 €\ng5.4xlarge;1,813 €\n".encode("cp1252"),
        'Price per hour,vCPU,API name\n$0.107,2,m6i.large\n"$1.813",16,g5.4xlarge\n',
        f"Our prices\n\n{CSV}\nTotal,1.92\nAsk finance for more\n",
        "type,price\n,USD/h\nm6i.large,0.107\nt3.nano,\ng5.4xlarge,1.813\nm6i.large,0.1070\n",
    ],
)
def test_tables_as_spreadsheets_save_them(read, content):
    assert read(content) == PRICES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.yaml", "m6i.large: 0.107\nt3.nano:\ng5.4xlarge: $1.813\n"),
        ("p.json", '{"m6i.large": 0.107, "g5.4xlarge": "1.813"}'),
        ("prices", "# By the hour\nm6i.large: 0.107\ng5.4xlarge: 1.813\n"),
        ("prices", CSV),
    ],
)
def test_mappings_and_files_without_a_suffix(read, name, content):
    assert read(content, name) == PRICES


def test_thousands_are_read_as_the_rest_of_the_column_is(read):
    assert read('a,"1,234"\nb,78.11\n') == {"a": 1234, "b": 78.11}
    assert read("a;1.234\nb;78,11\n") == {"a": 1234, "b": 78.11}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "prices.csv: holds no prices"),
        ("type,price\na,n/a\n", "prices.csv:2: a: expected a price such as 0.107, got 'n/a'"),
        ("type,price\na,NaN\n", "expected a price"),
        ("type,price\na,1e999\n", "a price must be at most"),
        ("a,-1\n", "a price cannot be negative"),
        ("a,1\na,2\n", "prices.csv:2: a: already has the price 1"),
        ("a,$1\nb,€2\n", "has another currency"),
        ("a;1.234\n", "may be 1.234 or 1234"),
        ("type,price\na,0,107\n", "prices.csv:2: has 3 cells, not 2"),
        ("type,our price,list price\na,1,2\n", "may be 'our price' or 'list price'"),
        ("type,price\na,1 hourly\nb,700 monthly\n", "prices are per hour and per month"),
        ("type,capacity type,price\na,cheap,1\n", "expected spot or on-demand, got 'cheap'"),
        ("type,price\n,2\n", "'' cannot be an instance type"),
    ],
)
def test_doubtful_tables_are_refused(read, content, problem):
    with pytest.raises(InputError, match=re.escape(problem)):
        read(content)


def test_python_data():
    assert by_type(None) is None
    assert by_type({"a": 1.234, "b": 0, "c": 2e-7}) == {"a": 1.234, "b": 0, "c": 2e-7}
    for wrong in ({"a": True}, {"a": float("nan")}, {"a": -1}, {}, 3):
        with pytest.raises(InputError, match=r"^prices: "):
            by_type(wrong)


def test_nodes_are_priced_by_their_instance_type():
    world = load(
        node("a", labels={TYPE: "g5.4xlarge"}),
        node("b", labels={f"beta.{TYPE.partition('.')[2]}": "m6i.large"}),
        node("c"),
    )
    a, b, c = world._contents.all(Node)
    assert node_prices([a, b], prices_of(PRICES, (), print), print).tolist() == [1.813, 0.107]
    with pytest.raises(InputError, match=r"none for g5\.4xlarge, the instance type of a, nor for"):
        node_prices([a, b], prices_of({"other": 1}, (), print), print)
    with pytest.raises(InputError, match=r"Node c: metadata\.labels: has no node\.kubernetes"):
        node_prices([c], prices_of(PRICES, (), print), print)


@pytest.mark.parametrize(
    ("content", "columns", "expected", "unit", "said"),
    [
        ("Instance Type,On Demand,Spot Price\nm,3,1", [], [3, 1], "", "'On Demand', 'Spot Price'"),
        ("type,capacity type,USD/h\nm,SPOT,1\nm,ON_DEMAND,3", [], [3, 1], "USD per hour", ""),
        ("name,hour,hourSpot\nm,3,1", [], [3, 1], "per hour", "'hour', 'hourSpot'"),
        ("Machine type,Default* (USD)\nm,$3 / 1 hour", [], [3, 3], "$ per hour", ""),
        ("VM Name,Linux Price,Best price region\nm,3,East US", [], [3, 3], "", ""),
        (AZURE, [], [3, 1], "USD per hour", ""),
        (
            AZURE.replace("retailPrice", "Retail Price"),
            ["Unit price"],
            [2, 0.5],
            "USD per hour",
            "",
        ),
        ("type,region,price\nm,us,9\nm,eu,3", [], [3, 3], "", ""),
        ("type,on-demand price\nm,3", [], [3, 3], "", "such as s, have no spot price"),
        ("type,our price,list price\nm,2,3", ["Our price"], [2, 2], "", ""),
        (
            "Name,API Name,On Demand,Linux Reserved cost,Linux Spot Minimum cost,Windows On Demand"
            "\nM Large,m,$3 hourly,$2 hourly,$1 hourly,unavailable",
            [],
            [3, 1],
            "$ per hour",
            "'Linux Spot Minimum cost'",
        ),
        (
            "TermType,PriceDescription,Unit,PricePerUnit,Currency,Instance Type,Tenancy,"
            "Operating System,Region Code\nOnDemand,x,Hrs,3,USD,m,Shared,Linux,eu\n"
            "Reserved,x,Hrs,2,USD,m,Shared,Linux,eu\nOnDemand,x,Hrs,4,USD,m,Dedicated,Linux,eu\n"
            "OnDemand,x,Hrs,5,USD,m,Shared,Windows,eu\nOnDemand,x,Hrs,6,USD,m,Shared,RHEL,eu",
            [],
            [3, 3],
            "USD per hour",
            "no spot price",
        ),
    ],
)
def test_prices_by_capacity_type_and_region(tmp_path, content, columns, expected, unit, said):
    labels = {TYPE: "m", "topology.kubernetes.io/region": "eu"}
    spot = labels | {"eks.amazonaws.com/capacityType": "SPOT"}
    nodes = list(load(node("d", labels=labels), node("s", labels=spot))._contents.all(Node))
    (path := tmp_path / "prices.csv").write_text(content)
    warnings = []
    prices = prices_of(path, columns, warnings.append)
    assert (node_prices(nodes, prices, warnings.append).tolist(), prices.unit) == (expected, unit)
    assert said in "".join(warnings) if said else not warnings


def test_azures_json_gives_what_its_table_does(tmp_path):
    items = list(csv.DictReader(AZURE.splitlines()))
    (table := tmp_path / "prices.csv").write_text(AZURE)
    (page := tmp_path / "prices.json").write_text(json.dumps({"Count": 8, "Items": items}))
    assert prices_of(page, (), print) == prices_of(table, (), print)
    with pytest.raises(InputError, match=r"Items\[1\]: expected an item with armSkuName"):
        prices_of({"Items": [items[0], None]}, (), print)
