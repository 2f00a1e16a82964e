"""Manifests for a hub of Open Cluster Management."""

GROUP = "cluster.open-cluster-management.io"
NOW = "2026-01-05T12:00:00Z"
VERSIONS = {
    "ManagedCluster": "v1",
    "ManagedClusterSet": "v1beta2",
    "ManagedClusterSetBinding": "v1beta2",
    "AddOnPlacementScore": "v1alpha1",
    "Placement": "v1beta1",
    "PlacementDecision": "v1beta1",
}


def manifest(kind, name, namespace=None, labels=None, **fields):
    metadata = _given(name=name, namespace=namespace, labels=labels)
    head = {"apiVersion": f"{GROUP}/{VERSIONS[kind]}", "kind": kind, "metadata": metadata}
    return head | fields


def cluster(name, labels=None, claims=None, taints=(), version=None, **amounts):
    amounts = {resource: str(amount) for resource, amount in amounts.items()} or None
    status = _given(
        allocatable=amounts,
        capacity=amounts,
        clusterClaims=[{"name": key, "value": claims[key]} for key in claims or ()] or None,
        version=version and {"kubernetes": version},
    )
    spec = _given(hubAcceptsClient=True, taints=list(taints) or None)
    return manifest("ManagedCluster", name, None, labels, spec=spec, status=status)


def taint(key, effect="NoSelect", added=NOW, value=None):
    return _given(key=key, effect=effect, timeAdded=added, value=value)


def cluster_set(name, selector=None):
    """Without a selector, its members are the clusters that have its name as their set label."""
    by_label = {"selectorType": "LabelSelector", "labelSelector": selector}
    spec = {} if selector is None else {"clusterSelector": by_label}
    return manifest("ManagedClusterSet", name, spec=spec)


def binding(name, namespace="default"):
    return manifest("ManagedClusterSetBinding", name, namespace, spec={"clusterSet": name})


def everything(*namespaces):
    return [cluster_set("all", {}), *(binding("all", each) for each in namespaces or ["default"])]


def score(cluster, name, until=None, **values):
    scores = [{"name": key, "value": value} for key, value in values.items()]
    status = _given(scores=scores, validUntil=until)
    return manifest("AddOnPlacementScore", name, cluster, status=status)


def placement(name="app", namespace="default", **spec):
    return manifest("Placement", name, namespace, spec=_given(**spec))


def decision(placement, *clusters, number=1, namespace="default"):
    name, labels = f"{placement}-decision-{number}", {f"{GROUP}/placement": placement}
    status = {"decisions": [{"clusterName": each, "reason": ""} for each in clusters]}
    return manifest("PlacementDecision", name, namespace, labels, status=status)


def predicate(labels=None, claims=None, cel=()):
    """`claims` has the values that each may have."""
    among = [{"key": key, "operator": "In", "values": claims[key]} for key in claims or ()]
    selector = _given(
        labelSelector={"matchLabels": labels} if labels else None,
        claimSelector=claims and {"matchExpressions": among},
        celSelector={"celExpressions": list(cel)} if cel else None,
    )
    return {"requiredClusterSelector": selector}


def policy(mode=None, **weights):
    """A name with a slash is an add-on's resource and score."""
    configurations = [prioritizer(name, weight) for name, weight in weights.items()]
    return _given(mode=mode, configurations=configurations)


def prioritizer(name, weight):
    resource, slash, score = name.partition("/")
    add_on = {"type": "AddOn", "addOn": {"resourceName": resource, "scoreName": score}}
    coordinate = add_on if slash else {"type": "BuiltIn", "builtIn": name}
    return {"scoreCoordinate": coordinate, "weight": weight}


def group(name, /, **labels):
    return {"groupName": name, "groupClusterSelector": {"labelSelector": {"matchLabels": labels}}}


def groups(size=None, *named):
    return {"groupStrategy": _given(clustersPerDecisionGroup=size, decisionGroups=list(named))}


def _given(**fields):
    return {key: value for key, value in fields.items() if value is not None}
