"""Feature gates."""

from kuberth.objects.errors import InputError

# What Go's strconv.ParseBool accepts, apart from case.
_TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def parse_gates(text: str) -> dict[str, bool]:
    """Read `Name=true,Other=false`."""
    gates = {}
    for pair in filter(str.strip, text.split(",")):
        name, _, value = (part.strip() for part in pair.partition("="))
        if value.lower() not in _TRUTH:
            raise InputError(f"--feature-gates: {pair!r} is not NAME=true or NAME=false")
        gates[name.removeprefix("kube:")] = _TRUTH[value.lower()]
    return gates
