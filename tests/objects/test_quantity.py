import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kuberth.objects.quantity import check_amounts, format_amount, milli, scheduler_units

LARGEST = 2**63 - 1
SUFFIXES = {
    "": 1,
    **{letter: Fraction(1, 1000**n) for n, letter in enumerate("mun", 1)},
    **{letter: 1000**n for n, letter in enumerate("kMGTPE", 1)},
    **{f"{letter}i": 1024**n for n, letter in enumerate("KMGTPE", 1)},
    **{
        f"{e}{power:{sign}}": Fraction(10) ** power
        for e, sign in ("e-", "E+")
        for power in (-7, 0, 4)
    },
}
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("written", "thousandths"),
    [
        ("250m", 250),
        ("1.5Gi", 1536 * 2**20 * 1000),
        ("12e6", 12 * 10**9),
        ("1E", 10**21),
        ("1E3", 10**6),
        ("1.G", 10**12),
        (".5", 500),
        ("+007", 7000),
        (" 2 ", 2000),
        ("-1500u", -2),
        ("1n", 1),
        ("0.0011", 2),
        ("1e-999999999", 1),
        ("0e999999999", 0),
        ("1e999999999", LARGEST * 1000),
        ("9Ei", LARGEST * 1000),
        (3, 3000),
        (0.1, 100),
        (1e-05, 1),
        (1e16, 10**19),
    ],
)
def test_values(written, thousandths):
    assert milli(written) == thousandths


MISSPELT = ["", ".", "Mi", "1K", "1ki", "1GB", "1 Gi", "1,5", "1e", "1e1.5", "1e3m", "0x10", "1_0"]


@pytest.mark.parametrize("written", [*MISSPELT, chr(0x661), "9" * 999, math.inf, math.nan])
def test_refusals(written):
    with pytest.raises(ValueError, match="is not a quantity"):
        milli(written)


@seeded
@given(
    st.sampled_from(["", "+", "-"]),
    st.text("0123456789", min_size=1, max_size=22),
    st.text("0123456789", max_size=12),
    st.sampled_from(list(SUFFIXES)),
)
def test_equals_exact_arithmetic(sign, whole, fraction, suffix):
    number = f"{whole}.{fraction}".rstrip(".")
    size = math.ceil(min(Fraction(number) * SUFFIXES[suffix], LARGEST) * 1000)
    assert milli(sign + number + suffix) == (-size if sign == "-" else size)


@seeded
@given(
    st.sampled_from(["cpu", "memory", "pods"]),
    st.integers(0, 9999),
    st.sampled_from([1, 1000, 2**20, 10**9]),
)
def test_formatted_amounts_read_back(resource, count, unit):
    assert scheduler_units(resource, milli(format_amount(resource, count * unit))) == count * unit


def test_scheduler_units_round_up_and_fit_64_bits():
    assert scheduler_units("memory", milli("100m")) == 1
    assert (
        scheduler_units("cpu", milli("9Ei")) == scheduler_units("memory", milli("9Ei")) == LARGEST
    )


def test_a_negative_amount_is_named():
    with pytest.raises(ValueError, match=r"requests\[cpu\]: -1 is negative"):
        check_amounts("requests", {"memory": "1", "cpu": "-1"})
