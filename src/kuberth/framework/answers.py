"""What the schedulers answer. These types are public: add fields, and change none."""

from msgspec import Struct

from kuberth.framework.display import Answer


class AllocatedDevice(Struct, frozen=True, kw_only=True, gc=False):
    """A device that one of a pod's ResourceClaims holds."""

    claim: str
    """Its name, in the pod's namespace."""
    request: str
    """The request that it serves, or `request/subrequest` for one of `firstAvailable`."""
    driver: str
    pool: str
    device: str


class Decision(Answer, frozen=True, kw_only=True, gc=False):
    """What became of one pod."""

    kind: str = "Pod"
    namespace: str
    name: str
    node: str | None = None
    """Where it goes. None if it fits nowhere, or if `explain` finds that it must preempt."""
    nominated_node: str | None = None
    """The node on which it preempts."""
    victims: tuple[str, ...] = ()
    """The pods that it evicts, as `namespace/name`."""
    message: str | None = None
    """kube-scheduler's reason, when there is no `node`."""
    gpus: tuple[int, ...] = ()
    """Which of the node's GPUs it gets, whole or in part."""
    pool: str | None = None
    """Its own pool, if pools govern it."""
    lender: str | None = None
    """The pool of its node, if that is another."""
    devices: tuple[AllocatedDevice, ...] = ()
    """What its ResourceClaims hold once it is on `node`."""


class Candidate(Struct, frozen=True, kw_only=True):
    """One node, as judged for one pod."""

    feasible: bool
    reasons: tuple[str, ...] = ()
    """kube-scheduler's reasons, which come from the first plugin that rejects the node."""
    scores: dict[str, int] = {}
    """Weighted, by plugin."""
    total: int | None = None


class Obstacle(Struct, frozen=True, kw_only=True):
    plugin: str
    reason: str
    """In kube-scheduler's words."""
    detail: str
    """Names the taint, the label or the shortfall."""


class RejectedGroup(Answer, frozen=True, kw_only=True):
    """Nodes that the same rules reject, with every one of those rules."""

    nodes: tuple[str, ...]
    obstacles: tuple[Obstacle, ...]


class Suggestion(Answer, frozen=True, kw_only=True):
    """Changes to a pod with which the engine found it to fit, and the nodes that then take it."""

    changes: tuple[str, ...]
    nodes: tuple[str, ...]


class PoolTrial(Struct, frozen=True, kw_only=True):
    """What one pool had to offer a pod."""

    pool: str
    tried: bool
    result: str


class DomainTrial(Struct, frozen=True, kw_only=True):
    """How many of the pods that a gang still needs fit in one topology domain."""

    domain: str
    fits: int
    needed: int
    result: str


class Explanation(Answer, frozen=True, kw_only=True):
    """One pod, judged alone against the world."""

    decision: Decision
    candidates: dict[str, Candidate] = {}
    rejected: tuple[RejectedGroup, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    """For a pod that fits nowhere: the smallest first."""
    current_node: str | None = None
    """Where the pod already runs. It is judged as if it did not."""
    pools: tuple[PoolTrial, ...] = ()
    """Its own first. Empty if pools do not govern it."""
    domains: tuple[DomainTrial, ...] = ()
    """For a pod of a gang that keeps to a topology domain: each domain, the best first."""
    scattered: bool = False
    """Whether enough is free for the pod or its gang, but not together: see `make_room`."""


class RootCause(Answer, frozen=True, kw_only=True):
    """One obstacle, and the pods that wait mainly because of it."""

    summary: str
    pods: tuple[str, ...]
    """As `namespace/name`."""
    workloads: dict[str, int]
    """How many of the pods each top owner has, by `Kind/namespace/name`, the most first."""
    nodes: tuple[str, ...] = ()
    """Those on which it stops them. Empty if it stops them before any node is tried."""
    cure: str = ""
    """What to do, if the fault is not the pods' own."""
    advice: dict[str, tuple[Suggestion, ...]] = {}
    """Otherwise, the edits with which a pod of each of the largest workloads fits."""
    closest: dict[str, RejectedGroup] = {}
    """For each of those that no edit helps: the nodes that have the least in its way."""


Quantities = dict[str, str]


class Loan(Struct, frozen=True, kw_only=True):
    borrower: str
    pods: int
    requests: Quantities


class Share(Struct, frozen=True, kw_only=True):
    """How much of a lender one pool has."""

    borrower: str
    resource: str | None
    """The dominant resource: the one of which it holds the largest part. None if it holds none."""
    dominant: float
    """That part of the lender's allocatable amount, from 0 to 1."""
    weighted: float
    """`dominant` divided by the borrower's weight. The pool with the least borrows next."""


class PoolStatus(Answer, frozen=True, kw_only=True):
    name: str
    nodes: tuple[str, ...]
    capacity: Quantities
    allocatable: Quantities
    requests: Quantities
    """Of all the pods on its nodes: `deserved`, `shared` and `system` together."""
    deserved: Quantities
    """Its own pods on its nodes."""
    shared: Quantities
    """Other pools' pods on its nodes."""
    borrowed: Quantities
    """Its own pods on other pools' nodes."""
    system: Quantities
    """The pods on its nodes that pools do not govern."""
    free: Quantities
    pending: Quantities
    loans: tuple[Loan, ...]
    """Who has what is `shared`."""
    weight: float = 1
    shares: tuple[Share, ...] = ()
    """If it lends: of each pool that borrows from it, or may and has pending pods."""
