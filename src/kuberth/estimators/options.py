"""How estimators are found and called."""

from dataclasses import dataclass

PORT = 10352


@dataclass(frozen=True, repr=False)
class Pems:
    """What the files of one end hold. Any may be missing."""

    authority: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = None


@dataclass(frozen=True)
class EstimatorOptions:
    namespace: str = "karmada-system"
    prefix: str = "karmada-scheduler-estimator"
    port: int = PORT
    timeout: float = 3
    skips_pull_mode: bool = False
    pems: Pems = Pems()
    trusts_anyone: bool = False
