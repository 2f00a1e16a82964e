import sys

import pytest

from kuberth.cel.program import Program
from kuberth.objects.errors import InputError
from kuberth.ocm.explain import explain
from tests.ocm import hubs
from tests.ocm.deciding import chosen, decide

CLUSTER = hubs.cluster("edge-12", {"env": "prod"}, {"sku": '{"gpus": 8}'}, memory="2048Mi")
SCORE = hubs.score("edge-12", "load", "2000-01-01T00:00:00Z", free=7)
TEN = list(range(10))

TRUE = r"""
managedCluster.metadata.labels.env == 'prod' && !has(managedCluster.kind)
managedCluster.status.conditions == null && managedCluster.status.version == {}
managedCluster.status.allocatable.memory == '2Gi'
managedCluster.metadata.?labels[?'none'].orValue('x') == 'x'
managedCluster.spec.?hubAcceptsClient
'env' in managedCluster.metadata.labels && !('x' in managedCluster.status.clusterClaims)
managedCluster.metadata.labels.none == 'x' || true
managedCluster.metadata.labels.all(key, managedCluster.metadata.labels[key] == 'prod')
[1].all(managedCluster, managedCluster == 1)
managedCluster.scores('load') == [{'name': 'free', 'value': 7}]
[managedCluster].all(each, each.scores('lo' + 'ad')[0].value == 7)
managedCluster.status.clusterClaims[0].value.parseJSON().gpus + 0.5 == 8.5
[optional.of(1), optional.none()].filter(each, each.hasValue()).unwrapOpt() == [1]
'a,b,c'.split(',', 2) == ['a', 'b,c'] && ['a', 'b'].join('-').replace('-', '') == 'ab'
'héé'.lastIndexOf('é', 1) == 1 && [1, 2, 1].lastIndexOf(1) == 2 && '%d'.format([1]) == '1'
[1, 2.5].max() == 2.5 && [1u, 2u].sum() + 1u == 4u && ![2, 1].isSorted()
[timestamp(5), timestamp(9)].max() == timestamp(9) && [duration('1s')].sum() == duration('1s')
'edge-12'.find('([0-9])+') == '12' && 'baac'.findAll('a*') == ['', 'aa', ''] && 'A'.matches('(?i)a')
quantity('1') == quantity('1000m') && quantity('1').isInteger() && !quantity('1000m').isInteger()
quantity('1k').sub(1).asInteger() == 999 && sign(quantity('-1Mi')) == -1 && !isQuantity('1K')
semver('1.0.0-9').isLessThan(semver('1.0.0-10')) && semver('1.0.0+a') == semver('1.0.0')
semver('1.0.0').isGreaterThan(semver('1.0.0-rc')) && !isSemver('v1.0.0') && !isSemver('1.01.0')
string(cidr('10.1.2.3/8').masked()) == '10.0.0.0/8' && cidr('10.0.0.0/8').containsIP('10.9.9.9')
ip('10.0.0.1').isGlobalUnicast() && !isIP('::ffff:1.2.3.4') && !ip.isCanonical('2001:DB8::1')
url('https://[::1]:80/a b?k=1&k=2').getHostname() == '::1' && !isURL('example.org')
url('/a b?k=1&k=2').getEscapedPath() == '/a%20b' && url('/?k=1&k=2').getQuery().k == ['1', '2']
format.dns1035Label().validate('1a').hasValue() && !format.named('none').hasValue()
!format.named('dns1123LabelPrefix').value().validate('a-').hasValue()
"""


def refusal(expression):
    outcome = decide(CLUSTER, SCORE, predicates=[hubs.predicate(cel=[expression])])
    if outcome.fault:
        return "misconfigured"
    return "".join(each.detail for each in explain(outcome, {}).candidates["edge-12"].obstacles)


@pytest.mark.parametrize("expression", TRUE.strip().splitlines())
def test_true(expression):
    assert refusal(expression) == ""


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        ("managedCluster.metadata.name", "neither true nor false"),
        ("managedCluster.metadata.labels.none != 'x'", "none"),
        ("managedCluster.scores('none') == []", "there is no AddOnPlacementScore none"),
        ("quantity(managedCluster.metadata.name) != quantity('1')", "is not a quantity"),
        ("isIP(managedCluster.spec.hubAcceptsClient)", "does not take values of these types"),
        ("cluster.metadata", "misconfigured"),
        ("quantity('1').major() == 1", "misconfigured"),
        ("quantity('1').sign() == 1", "misconfigured"),
        ("isSemver('v1.0.0', true)", "misconfigured"),
        ("'a'.find('(') == ''", "misconfigured"),
        ("sets.contains([1], [1])", "misconfigured"),
        ("regex.extract('a', 'a').hasValue()", "misconfigured"),
    ],
)
def test_not_true(expression, why):
    assert why in refusal(expression)


@pytest.mark.parametrize(
    "expression",
    [
        f"{TEN}.all(x, " * 8 + "true" + ")" * 8,
        "['aaaa']" + ".map(a, a+a+a+a+a+a+a+a)" * 18 + ".size() > 0",
        "[['" + "a" * 999 + "']]" + ".map(a, [a,a,a,a,a,a,a,a])" * 18 + ".all(x, x == x)",
        "[[optional.none()]]" + ".map(a, [a,a,a,a,a,a,a,a])" * 18 + ".all(x, x == x)",
        "'aaaa'" + f".replace('', '{'a' * 999}')" * 5 + ".size() > 0",
        f"'{'a' * 9000}'.split('').map(x, x).size() > 0",
        r"!'a'.matches('\\pL{1000}')",
    ],
    ids=["loops", "strings", "lists", "optionals", "replace", "map", "pattern"],
)
def test_too_costly(expression):
    assert refusal(f"{expression} || true").endswith(": it is too costly")


def test_clusters_that_look_alike_share_one_run(monkeypatch):
    runs, run = [], Program.evaluate
    monkeypatch.setattr(
        Program, "evaluate", lambda *args: runs.append(*args[1].values()) or run(*args)
    )
    clusters = [hubs.cluster(f"c{n}", {"half": str(n % 2), "own": str(n)}) for n in range(6)]
    odd = hubs.predicate(cel=["managedCluster.metadata.labels.half == '1'"])
    assert chosen(*clusters, predicates=[odd, odd]) == "c1 c3 c5"
    assert runs == [{"metadata": {"labels": {"half": half}}} for half in "01"]


def test_without_the_engine_only_cel_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    monkeypatch.delitem(sys.modules, "kuberth.cel.program")
    assert chosen(CLUSTER, predicates=[hubs.predicate({"env": "prod"})]) == "edge-12"
    with pytest.raises(InputError, match=r"Placement default/app: .* cel-expr-python"):
        refusal("true")
