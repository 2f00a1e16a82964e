"""How estimators are found and called."""

from dataclasses import dataclass

PORT = 10352


@dataclass(frozen=True, repr=False)
class Pems:
    """The contents of the TLS files of a client or a server. Any of them may be missing."""

    authority: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = None


@dataclass(frozen=True)
class EstimatorOptions:
    """The scheduler's flags about estimators. A cluster's Service is named `prefix-cluster`."""

    namespace: str = "karmada-system"
    prefix: str = "karmada-scheduler-estimator"
    port: int = PORT
    timeout: float = 3
    skips_pull_mode: bool = False
    pems: Pems = Pems()
    trusts_anyone: bool = False
    """Whether to use TLS without verifying the estimator's certificate."""
