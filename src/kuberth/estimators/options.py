"""How estimators are found and called."""

from dataclasses import dataclass
from typing import NamedTuple

PORT = 10352


class Pems(NamedTuple):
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
