"""Imports users' cluster plugins. It is apart from `custom`, since deciding does no I/O."""

from collections.abc import Iterable

from kuberth.framework.fleet.custom import CustomRule
from kuberth.framework.loading import load_plugin
from kuberth.objects.errors import InputError


def load_rules(references: Iterable[str]) -> tuple[CustomRule, ...]:
    """Load the plugin that each value of `--plugin` names. Raises InputError."""
    rules: dict[str, CustomRule] = {}
    for reference in dict.fromkeys(references):
        name = reference.rpartition(":")[2]
        if name in rules:
            raise InputError(f"plugin {name}: two plugins have that name")
        rules[name] = CustomRule(name, load_plugin(reference))
    return tuple(rules.values())
