"""Finds users' plugin classes."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

from kuberth.framework.blame import blaming
from kuberth.objects.errors import InputError

ENTRY_POINT_GROUP = "kuberth.plugins"


def load_plugin(reference: str) -> object:
    """From `module:Class`, `path/to/file.py:Class`, or the name of an entry point."""
    source, _, name = reference.rpartition(":")
    if source:
        with blaming(f"plugin {reference}"):
            return getattr(_module(source), name)
    found = find_entry_point(reference)
    if found is None:
        raise InputError(
            f"plugin {reference}: no installed package has that entry point in the group "
            f"{ENTRY_POINT_GROUP}; for any other class, write module:Class or file.py:Class"
        )
    return found


def find_entry_point(name: str) -> object | None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        with blaming(f"plugin {name}"):
            plugin: object = entry.load()
            return plugin
    return None


def _module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        # An installed command does not look in the working folder, as `python` would.
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        return importlib.import_module(source)
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location(f"kuberth_plugin_{Path(source).stem}", source)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
