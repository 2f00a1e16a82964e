from pathlib import Path

import kuberth

HERE = Path(__file__).parent
PLUGINS = [f"{HERE / 'node_pools.py'}:NodePools"]


def explain_in(namespace):
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "job", "namespace": namespace},
        "spec": {
            "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
            "containers": [{"name": "job", "image": "job"}],
        },
    }
    world = kuberth.load(HERE.parent / "cluster.yaml", HERE / "pools.yaml", pod)
    return kuberth.explain(world, "Pod/job", plugins=PLUGINS)


def test_a_reserved_pool_keeps_other_namespaces_out():
    assert explain_in("shop").candidates["gpu-b1"].reasons == (
        "node(s) were in the reserved pool gpu",
    )


def test_the_cheaper_pool_scores_higher():
    candidates = explain_in("ml").candidates
    assert candidates["gpu-b1"].scores["NodePools"] == 0
    assert candidates["general-a1"].scores["NodePools"] == 150
