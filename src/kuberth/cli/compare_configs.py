"""`compare`, for configurations of the pod scheduler."""

from argparse import Namespace

from kuberth.api.compare import compare_setups
from kuberth.api.configuration import read_configuration
from kuberth.api.setup import set_up
from kuberth.cli.offline import CommandQuestion
from kuberth.framework.gates import parse_gates
from kuberth.framework.loading import find_entry_point
from kuberth.objects.errors import InputError
from kuberth.pods.plugins.registry import DEFAULT_PLUGINS
from kuberth.reports.compare import comparison_data, comparison_page

_DEFAULT = "default"


def compare_configs(args: Namespace) -> int:
    if len(set(args.configs)) < max(2, len(args.configs)):
        raise InputError(
            f"--config: give two or more different files; --config {_DEFAULT} is the built-in one"
        )
    doubts: list[str] = []
    configs = {
        name: read_configuration(None if name == _DEFAULT else name, doubts.append)
        for name in args.configs
    }
    # The one world has to hold the kinds that any configuration's plugins read.
    listed = {name for each in configs.values() for name in each.config.enabled_plugins()}
    installed = [name for name in sorted(listed - DEFAULT_PLUGINS.keys()) if find_entry_point(name)]
    given = {plugin.rpartition(":")[2] for plugin in args.plugin}
    plugins = args.plugin + [name for name in installed if name not in given]
    question = CommandQuestion(Namespace(**vars(args) | {"config": None, "plugin": plugins}))
    for doubt in doubts:
        question.warn(doubt)

    gates, now = parse_gates(",".join(args.feature_gates)), question.settings.now
    setups = {
        name: set_up(
            each, args.plugin, gates, args.seed, now, question.warn, release=question.release
        )
        for name, each in configs.items()
    }
    question.extenders += (each for own in setups.values() for each in own.settings.extenders)
    compared = compare_setups(question, setups, args.afresh)
    question.answer(
        lambda: comparison_page(compared, args.afresh, every_pod=args.output != "table"),
        lambda: comparison_data(compared),
    )
    return question.status(is_no=any(each.unplaced for each in compared.results.values()))
