"""Programs rely on all that surface.txt lists, so a line there may only grow."""

import inspect
from pathlib import Path

from msgspec import Struct
from msgspec import inspect as structs

import kuberth
from kuberth.api.public import FleetOptions


def parts_of(info):
    """The result types that a field leads to."""
    if isinstance(info, structs.StructType):
        yield info.cls
        inner = [field.type for field in info.fields]
    else:
        inner = [getattr(info, name, None) for name in ("item_type", "value_type")]
        inner += getattr(info, "types", ())
    for each in filter(None, inner):
        yield from parts_of(each)


def surface():
    found = {"options": sorted(FleetOptions.__optional_keys__)}
    for name in kuberth.__all__:
        thing = getattr(kuberth, name)
        if not inspect.isclass(thing):
            found[name] = list(inspect.signature(thing).parameters)
            continue
        for cls in parts_of(structs.type_info(thing)) if issubclass(thing, Struct) else [thing]:
            found[cls.__name__] = sorted(each for each in vars(cls) if not each.startswith("_"))
    return [" ".join([f"{name}:", *members]) for name, members in sorted(found.items())]


def test_the_public_surface_stays():
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()
    assert not hasattr(kuberth, "Scheduler")
