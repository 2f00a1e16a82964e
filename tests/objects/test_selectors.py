import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.selectors import LabelSelector, NodeRequirement, NodeSelector, selector_of

seeded = settings(derandomize=True, deadline=None, database=None)
keys, values = st.sampled_from("abc"), st.sampled_from(["", "x", "y"])
labels = st.dictionaries(keys, values)
expressions = st.lists(
    st.fixed_dictionaries(
        {
            "key": keys,
            "operator": st.sampled_from(["In", "NotIn"]),
            "values": st.lists(values, min_size=1),
        }
    )
    | st.fixed_dictionaries({"key": keys, "operator": st.sampled_from(["Exists", "DoesNotExist"])}),
    max_size=3,
)
selectors = st.fixed_dictionaries({"matchLabels": labels, "matchExpressions": expressions})


def holds(expression, labels):
    key = expression["key"]
    if "values" in expression:
        listed = any((key, value) in labels.items() for value in expression["values"])
        return listed == (expression["operator"] == "In")
    return (key in labels) == (expression["operator"] == "Exists")


def parsed(written):
    return selector_of(convert(written, LabelSelector, "selector"))


@seeded
@given(selectors, labels)
def test_a_selector_needs_all_of_its_parts(written, labels):
    expected = written["matchLabels"].items() <= labels.items() and all(
        holds(each, labels) for each in written["matchExpressions"]
    )
    assert parsed(written).matches(labels) == expected


@seeded
@given(selectors, selectors, labels)
def test_joined_selectors_need_both(first, second, labels):
    first, second = parsed(first), parsed(second)
    assert (first & second).matches(labels) == (first.matches(labels) and second.matches(labels))


@seeded
@given(labels)
def test_absent_matches_nothing_and_empty_everything(labels):
    assert not selector_of(None).matches(labels)
    assert parsed({}).matches(labels)


@seeded
@given(st.lists(expressions, min_size=1, max_size=3), labels)
def test_a_node_selector_needs_one_term_that_is_not_empty(terms, labels):
    written = {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}
    expected = any(term and all(holds(each, labels) for each in term) for term in terms)
    assert convert(written, NodeSelector, "selector").matches("node", labels) == expected


def test_the_order_of_labels_does_not_matter():
    assert len({parsed({"matchLabels": dict.fromkeys(order, "x")}) for order in ("ab", "ba")}) == 1


@pytest.mark.parametrize(
    ("value", "greater"),
    [
        ("10", True),
        ("+10", True),
        ("9", False),
        ("10.0", False),
        (" 10", False),
        (str(2**63), False),
        (None, False),
    ],
)
def test_only_64_bit_integers_compare(value, greater):
    assert NodeRequirement("k", "Gt", ("9",)).accepts(value) == greater


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ({"operator": "In"}, r"\[0\].values: operator In needs at least one"),
        ({"operator": "Exists", "values": ["x"]}, "takes none"),
        ({"operator": "Gt", "values": ["1"]}, 'one of .*NotIn, got "Gt"'),
    ],
)
def test_malformed_expressions(expression, message):
    with pytest.raises(InputError, match=message):
        parsed({"matchExpressions": [{"key": "k", **expression}]})
