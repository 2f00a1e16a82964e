"""The options of the estimator server."""

from dataclasses import dataclass

from kuberth.estimators.options import Pems
from kuberth.serve.options import Address


@dataclass(frozen=True)
class ServerOptions:
    """Which member cluster an estimator answers for, where it listens, and what it counts."""

    cluster: str
    address: Address
    pems: Pems
    """With a certificate it speaks TLS, and with an authority too it demands one of each caller."""
    heeds_quotas: bool
    heeds_assumptions: bool
