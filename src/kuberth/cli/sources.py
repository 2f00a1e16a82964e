"""Where an offline command's objects come from: files, a live cluster, or both."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator

from kuberth.admission.namespacing import in_namespace
from kuberth.admission.operators.kinds import kinds_to_read
from kuberth.api.fleets import read_with_fleets
from kuberth.cli.console import progress_bar, say
from kuberth.cli.hub_access import HubAccess
from kuberth.files.read import read_objects
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.release import Versions


def add_source_arguments(parser: ArgumentParser) -> None:
    given = parser.add_argument_group(
        "input", "Without -f, the cluster that kubectl would use is read. Nothing is written to it."
    )
    given.add_argument(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="PATH",
        help="a file or folder of dumps or manifests, or - for standard input; "
        "repeat it, and a later object replaces an earlier one",
    )
    given.add_argument(
        "-n",
        "--namespace",
        metavar="NAME",
        help="the namespace of new objects that name none (default: default); it filters nothing",
    )
    given.add_argument(
        "--kubeconfig", metavar="FILE", help="read this cluster, and lay any -f over it"
    )
    given.add_argument(
        "--context", metavar="NAME", help="read this context's cluster, and lay any -f over it"
    )


def read_sources(
    args: Namespace,
    further_kinds: Iterable[GroupKind],
    warn: Warn,
    versions: Versions,
    with_fleets: bool = False,
    may_be_empty: bool = True,
    hub: HubAccess | None = None,
) -> list[Object]:
    """Return the objects of the cluster, if one is to be read, followed by those of the files.

    `versions` is told what they say of the cluster's version. A cluster is read through `hub`, if
    that is given.
    """
    # Files come first, so that a mistake in one is reported without waiting for the cluster.
    written = list(_counting(read_objects(args.filename, warn, versions, may_be_empty)))
    is_named = args.kubeconfig is not None or args.context is not None
    if args.filename and not is_named:
        if not written:
            raise InputError(f"{', '.join(args.filename)}: found no Kubernetes objects")
        return in_namespace(written, args.namespace, warn)

    from kuberth.kube.connection import connect

    try:
        connection = connect(args.kubeconfig, args.context)
    except InputError as error:
        hint = "" if is_named else ". To do without a cluster, name the input with -f PATH"
        raise InputError(f"{error}{hint}") from None
    if not is_named:
        say("note", f"reading the cluster at {connection.server}")
    context, server = connection.context, connection.server
    versions.cluster = f"{context} at {server}" if context else server
    usual = connection.namespace
    if args.namespace is None and usual != "default" and any(map(_lacks_namespace, written)):
        warn(f"manifests without a namespace go into default, not into {usual}; -n changes that")

    from kuberth.kube.reading import read_cluster

    with progress_bar("reading the cluster", "objects") as advance:
        if hub:
            stored = hub.read(connection, [*further_kinds], warn, advance, written, versions)
        else:
            read = read_with_fleets if with_fleets else read_cluster
            optional = kinds_to_read(written)
            stored = read(connection, further_kinds, warn, advance, optional, versions)
    return stored + in_namespace(written, args.namespace, warn, stored)


def read_member(
    source: str, kubeconfig: str | None, further_kinds: Iterable[GroupKind], warn: Warn
) -> list[Object]:
    """Read a member cluster from the file or folder of that name, or else from that context."""
    if source == "-" or os.path.lexists(source):
        return list(_counting(read_objects([source], warn)))

    from kuberth.kube.connection import connect
    from kuberth.kube.reading import read_cluster

    try:
        connection = connect(kubeconfig, source)
    except InputError as error:
        raise InputError(f"--member: {source} is neither a file nor a context: {error}") from None
    with progress_bar(f"reading {source}", "objects") as advance:
        return read_cluster(connection, further_kinds, warn, advance)


def _lacks_namespace(obj: Object) -> bool:
    return obj.group_kind in VIEWS and obj.NAMESPACED and not obj.namespace


def _counting(objects: Iterable[Object]) -> Iterator[Object]:
    with progress_bar("reading", "objects") as advance:
        if advance is None:
            yield from objects
            return
        for done, obj in enumerate(objects, 1):
            advance(done)
            yield obj
