"""What several configurations of the pod scheduler would do with one world."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Unpack

from kuberth.api.options import Options, Path, setup_of, warn
from kuberth.api.public import World
from kuberth.api.question import Question
from kuberth.api.setup import Setup
from kuberth.framework.display import AnswerDict
from kuberth.objects.errors import InputError
from kuberth.planning import comparison
from kuberth.planning.comparison import Compared, ConfigResult


def compare(
    world: World,
    configs: Mapping[str, Path | Mapping[str, Any] | None],
    *,
    afresh: bool = False,
    **options: Unpack[Options],
) -> dict[str, ConfigResult]:
    """Place the pending pods, or with `afresh` all pods, under each of the named configurations.

    None stands for kube-scheduler's defaults.
    """
    if "config" in options:
        raise TypeError("compare() takes its configurations in `configs`, and no `config`")
    if not isinstance(configs, Mapping) or len(configs) < 2:
        raise InputError("configs: expected a mapping of two or more names to configurations")
    plugins = options.get("plugins", ())
    options["plugins"] = plugins if isinstance(plugins, str | type) else list(plugins)
    options["now"] = options.get("now") or datetime.now(UTC)
    setups = {
        name: setup_of(options | {"config": each}, world._release) for name, each in configs.items()
    }
    question = Question(world._contents, next(iter(setups.values())).fleet, warn)
    return AnswerDict(compare_setups(question, setups, afresh).results)


def compare_setups(question: Question, setups: Mapping[str, Setup], afresh: bool) -> Compared:
    """Place the pods under each of the named setups, instead of the question's own settings."""
    settings = {name: each.settings for name, each in setups.items()}
    with question.progress("comparing", "configurations", len(settings)) as advance:
        return comparison.compare(question.world, settings, question.warn, afresh, advance)
