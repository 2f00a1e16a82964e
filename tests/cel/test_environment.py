import sys

import pytest

from kuberth.cel.environment import (
    TOO_COSTLY,
    CompileError,
    Environment,
    Lookup,
    NotInstalledError,
)
from kuberth.cel.library.quantities import quantity
from kuberth.cel.library.versions import semver
from kuberth.cel.overloads import Overload

ENVIRONMENT = Environment(
    variables={"device": "map<string,dyn>", "wanted": "int", "size": "kubernetes.Quantity"},
    functions=[Overload("int", "doubled", "", "int", lambda number: 2 * number)],
    lookups=[Lookup("device", "extra", "int", lambda context, key, *_: context[key])],
    has_bind=True,
)
DATA = {
    "device": {
        "attributes": {"gpu.example.com": {"cores": 8, "driver": semver("1.2.3")}},
        "capacity": {"memory": quantity("80Gi")},
    },
    "wanted": 4,
    "size": quantity("1Gi"),
}


def evaluate(expression, **options):
    return ENVIRONMENT.compile(expression).evaluate(DATA, **options)


@pytest.mark.parametrize(
    "expression",
    [
        "device.attributes['gpu.example.com'].cores == wanted.doubled()",
        "device.capacity.memory.compareTo(quantity('40Gi')) > 0 && size == quantity('1024Mi')",
        "device.attributes['gpu.example.com'].driver.isGreaterThan(semver('1.2.0'))",
        "cel.bind(gpu, device.attributes['gpu.example.com'], gpu.driver.major() == 1)",
        "cel.bind(wanted, 1, cel.bind(next, wanted + 1, next == 2))",
        "cel.bind(unused, device.none, true)",
        "cel.bind(maybe, device.?none, maybe.orValue(1) == 1)",
    ],
)
def test_a_callers_variables_and_functions_work_with_the_libraries(expression):
    assert evaluate(expression)[:2] == (True, "")
    assert evaluate(f"!({expression})")[:2] == (False, "")


@pytest.mark.parametrize(
    ("expression", "error"), [("device.none", "none"), ("wanted", "neither true nor false")]
)
def test_a_failure_is_not_false(expression, error):
    result = evaluate(expression)
    assert result.value is None
    assert error in result.error


@pytest.mark.parametrize(
    "expression",
    ["1 +", "wanted == 'a'", "managedCluster.a", "'1'.parseJSON() == 1", "'a'.find('(') == ''"],
)
def test_a_bad_expression_is_refused_in_one_line(expression):
    with pytest.raises(CompileError, match=r"\A.+\Z"):
        ENVIRONMENT.compile(expression)


def test_bind_must_be_asked_for():
    with pytest.raises(CompileError, match="undeclared reference"):
        Environment({}).compile("cel.bind(x, true, x)")


def test_bind_cannot_escape_the_cost_limit():
    doubling = "cel.bind(a, 'aaaa', " + "cel.bind(a, a+a+a+a+a+a+a+a, " * 12 + "a == ''" + ")" * 13
    assert evaluate(doubling)[:2] == (None, TOO_COSTLY)
    assert evaluate("wanted == 4", limit=1)[:2] == (None, TOO_COSTLY)


def test_a_program_says_what_it_reads():
    program = ENVIRONMENT.compile("has(device.capacity.memory) && device.extra('a') == wanted")
    assert program.paths == [("device", "capacity", "memory"), ("wanted",)]
    assert program.lookups == [("extra", "a", True)]
    assert program.evaluate(DATA, context={"a": 4}).value is True


def test_a_missing_engine_is_not_the_expressions_fault(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    monkeypatch.delitem(sys.modules, "kuberth.cel.program", raising=False)
    with pytest.raises(NotInstalledError, match="cel-expr-python"):
        ENVIRONMENT.compile("true")
