"""The flags that shape the pod scheduler's decisions, offline and live alike."""

from argparse import ArgumentParser, ArgumentTypeError, _ArgumentGroup

from kuberth.objects.release import Release, release_of


def add_scheduler_arguments(parser: ArgumentParser) -> _ArgumentGroup:
    group = parser.add_argument_group("scheduler")
    add_plugin_arguments(group)
    group.add_argument(
        "--kubernetes-version",
        type=_release,
        metavar="VERSION",
        help="decide as this release's scheduler does, such as 1.36 "
        "(default: the server's, a snapshot's, the newest kubelet's, or else 1.34)",
    )
    group.add_argument(
        "--feature-gates",
        action="append",
        default=[],
        metavar="NAME=BOOL,...",
        help="the scheduler's feature gates; one that is not modelled gets a warning",
    )
    group.add_argument(
        "--seed", type=int, metavar="N", help="break ties in another order than by node name"
    )
    return group


def _release(text: str) -> Release:
    if (release := release_of(text)) is None:
        raise ArgumentTypeError(f"{text!r} is not a version such as 1.36 or v1.36.2")
    return release


def add_plugin_arguments(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--config", metavar="FILE", help="a KubeSchedulerConfiguration, v1 or v1alpha1, or a Policy"
    )
    group.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="also run a plugin: module:Class, file.py:Class or an entry point's name; repeatable",
    )
