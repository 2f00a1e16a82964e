"""Commands whose dependencies are optional."""

from importlib.util import find_spec

from kuberth.cel.environment import WHERE_IT_RUNS
from kuberth.objects.errors import InputError

# The modules that each extra in pyproject.toml installs.
_MODULES = {
    "serve": ("cryptography", "prometheus_client", "structlog"),
    "karmada": ("grpc",),
    "ocm": ("cel_expr_python",),
}


def require_extra(extra: str) -> None:
    """Raise an InputError unless the extra is installed. Call it before importing its modules."""
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        if extra == "ocm":
            raise InputError(f"this command needs the package cel-expr-python, {WHERE_IT_RUNS}")
        raise InputError(
            f"this command needs the extra '{extra}' (missing: {', '.join(missing)}); "
            f"install it with `pip install 'PATH[{extra}]'`, where PATH is kuberth's checkout, "
            f"or with `pip install 'kuberth[{extra}] @ git+URL'`"
        )
