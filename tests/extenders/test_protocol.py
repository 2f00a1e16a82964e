import pytest

import kuberth
from tests.builders import config, node, pod

NODES = node("a"), node("b"), node("c", taints=["k:NoSchedule"])
FULL = pod("on-a", "3", on="a"), pod("on-b", "3", on="b"), pod("p", "3", priority=9)


def passing(*names, **fields):
    return {"Nodes": {"metadata": {}, "items": [node(name) for name in names]}, **fields}


def decide(extender, *pods):
    world = kuberth.load(*NODES, *pods or [pod("p")])
    return kuberth.schedule(world, config=config(extenders=[extender])).decisions[0]


def test_filter_is_offered_the_feasible_nodes_whole(serve):
    server = serve(filter=passing("b"))
    assert decide(server.config).node == "b"
    [(_, request, _)] = server.calls
    assert request["Pod"]["metadata"]["name"] == "p"
    assert request["Nodes"]["items"] == list(NODES[:2])


@pytest.mark.parametrize("key", ["NodeNames", "nodenames", "nodeNames"])
def test_an_extender_with_a_node_cache_deals_in_names(serve, key):
    server = serve(filter={key: ["b"]})
    assert decide(server.config | {"nodeCacheCapable": True}).node == "b"
    assert server.calls[0][1]["NodeNames"] == ["a", "b"]


def test_its_reasons_are_in_the_message(serve):
    reply = passing(FailedNodes={"a": "Busy"}, FailedAndUnresolvableNodes={"b": "Broken"})
    assert "1 Broken, 1 Busy, 1 node(s) had" in decide(serve(filter=reply).config).message


def test_scores_are_weighted_and_scaled(serve):
    extender = serve(prioritize=[{"Host": "b", "Score": 7}]).config | {"weight": 2}
    world = kuberth.load(*NODES, pod("p"))
    explanation = kuberth.explain(world, "pod/p", config=config(extenders=[extender]))
    assert explanation.candidates["b"].scores[extender["urlPrefix"]] == 140
    assert explanation.decision.node == decide(extender).node == "b"


def test_it_hears_only_of_pods_that_ask_for_its_resources(serve):
    server = serve(filter=passing("b"))
    managed = [{"name": "example.com/dongle", "ignoredByScheduler": True}]
    extender = server.config | {"managedResources": managed}
    assert (decide(extender).node, server.calls) == ("a", [])
    assert decide(extender, pod("p", asks={"example.com/dongle": "1"})).node == "b"


@pytest.mark.parametrize("brief", [False, True])
def test_preempt_narrows_the_choice_of_victims(serve, brief):
    victims = {"b": {"Pods": [{"UID": FULL[1]["metadata"]["uid"]}], "NumPDBViolations": 0}}
    server = serve(preempt={"NodeNameToMetaVictims": victims})
    decision = decide(server.config | {"nodeCacheCapable": brief}, *FULL)
    assert (decision.node, decision.victims) == ("b", ("default/on-b",))
    offered = server.calls[0][1]["NodeNameToMetaVictims" if brief else "NodeNameToVictims"]
    assert offered.keys() == {"a", "b"}


def test_preempt_can_refuse_every_eviction(serve):
    assert decide(serve(preempt={}).config, *FULL).node is None


def test_preempt_cannot_name_strangers(serve):
    server = serve(preempt={"NodeNameToMetaVictims": {"b": {"Pods": [{"UID": "other"}]}}})
    with pytest.warns(kuberth.InputWarning, match="must be some of the pods there"):
        assert decide(server.config, *FULL).node is None


@pytest.mark.parametrize(("ignorable", "place"), [(False, None), (True, "a")])
@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ({"Error": "out of order"}, "out of order"),
        (passing("c"), "node c, which was not offered"),
        ({"Nodes": 3}, "Expected"),
        (lambda handler: handler.answer(b"<html>"), "the reply is not JSON"),
        (lambda handler: handler.answer(b"{}", 503), "HTTP status 503"),
        (lambda handler: handler.connection.shutdown(2), "closed connection"),
    ],
)
def test_a_failed_filter_holds_the_pod_unless_ignorable(serve, reply, problem, ignorable, place):
    with pytest.warns(kuberth.InputWarning, match=f"filter failed: .*{problem}"):
        assert decide(serve(filter=reply).config | {"ignorable": ignorable}).node == place


@pytest.mark.parametrize("reply", [{"Host": "b"}, [{"Host": "b", "Score": 10**30}]])
def test_failed_scores_are_done_without(serve, reply):
    with pytest.warns(kuberth.InputWarning, match="prioritize failed: .*deciding without it"):
        assert decide(serve(prioritize=reply).config).node == "a"
