"""Evaluates CEL selectors on devices, once for all the devices that agree in what one reads."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from kuberth.cel.environment import CompileError, Environment, Path
from kuberth.objects.devices import Device, DeviceAttribute, DeviceSelector
from kuberth.objects.meta import Object

_MAPS = "attributes", "capacity"
_FIELDS = "driver", "allowMultipleAllocations", *_MAPS
_ENVIRONMENT = Environment(
    {"device": "map<string,dyn>"}, has_bind=True, open_maps=[("device", name) for name in _MAPS]
)
_REMEMBERED = 1 << 16

_Reader = Callable[[str, Device], Hashable]


class Selector:
    """One compiled expression. Making it raises CompileError or NotInstalledError."""

    def __init__(self, expression: str) -> None:
        self.expression = expression
        self._program = program = _ENVIRONMENT.compile(expression)
        for path in program.paths:
            if path[1:] and path[1] not in _FIELDS:
                raise CompileError(f"a device has no field {path[1]!r}")
        if not program.may_be_boolean or expression.strip() == "device.driver":
            raise CompileError("it must give true or false")
        self._readers = [_reader(path) for path in dict.fromkeys(program.paths)]
        self._known: dict[Hashable, bool | str] = {}

    def __call__(self, driver: str, device: Device) -> bool | str:
        """Whether the device matches, or why the expression fails on it."""
        key = tuple([read(driver, device) for read in self._readers])
        found = self._known.get(key)
        if found is None:
            if len(self._known) >= _REMEMBERED:
                self._known.clear()
            found = self._known[key] = self._evaluate(driver, device)
        return found

    def _evaluate(self, driver: str, device: Device) -> bool | str:
        try:
            value, error, _ = self._program.evaluate({"device": _document(driver, device)})
        except ValueError as problem:
            return str(problem)
        return error if value is None else value


_selector = lru_cache(maxsize=1024)(Selector)


def compiled(selectors: Sequence[DeviceSelector], owner: Object, path: str) -> list[Selector]:
    """Compile the `selectors` at `path` in an object. Raises InputError or NotInstalledError."""
    found = []
    for index, each in enumerate(selectors):
        try:
            found.append(_selector(each.cel.expression))
        except CompileError as error:
            field = f"{path}.selectors[{index}].cel.expression"
            raise owner.error(field, f"does not compile: {error}") from None
    return found


def _reader(path: Path) -> _Reader:
    """A function that gives all that an expression can learn from a device through one path."""
    match path[1:]:
        case ("driver", *_):
            return lambda driver, _: driver
        case ("allowMultipleAllocations", *_):
            return lambda _, device: device.allow_multiple_allocations
        case (part, domain, short, *_):
            name = f"{domain}/{short}"

            def read(driver: str, device: Device) -> Hashable:
                values: Mapping[str, Hashable] = getattr(device, part)
                return values.get(name) or (values.get(short) if driver == domain else None)

            return read
        case (part, domain):
            return lambda driver, device: tuple(
                _by_domain(driver, getattr(device, part)).get(domain, {}).items()
            )
        case (part,):
            return lambda driver, device: (driver, *getattr(device, part).items())
    whole = [_reader(("device", name)) for name in _FIELDS]
    return lambda driver, device: tuple([read(driver, device) for read in whole])


def _document(driver: str, device: Device) -> dict[str, Any]:
    # These import the CEL engine, which is there once an expression has been compiled.
    from kuberth.cel.library.quantities import quantity
    from kuberth.cel.library.versions import semver

    def value(name: str, written: DeviceAttribute) -> object:
        if written.version_value is not None:
            return semver(written.version_value)
        for plain in written.int_value, written.bool_value, written.string_value:
            if plain is not None:
                return plain
        raise ValueError(f"attribute {name}: unsupported attribute value")

    attributes = {name: value(name, each) for name, each in device.attributes.items()}
    capacity = {name: quantity(str(each.value)) for name, each in device.capacity.items()}
    return {
        "driver": driver,
        "allowMultipleAllocations": device.allow_multiple_allocations,
        "attributes": _by_domain(driver, attributes),
        "capacity": _by_domain(driver, capacity),
    }


def _by_domain(driver: str, values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    domains: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        domain, _, short = name.rpartition("/")
        domains.setdefault(domain or driver, {})[short] = value
    return domains
