"""The APIs that member clusters gain and lose as a CustomResourceDefinition is propagated."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kuberth.admission.plain import part, written
from kuberth.framework.fleet.views import patched, view_of
from kuberth.karmada.binding import Binding, Targets
from kuberth.karmada.cluster import Cluster
from kuberth.objects.meta import Object


class _Api(NamedTuple):
    group_version: str
    plural: str
    kind: str


def is_definition(binding: Binding) -> bool:
    """Whether the binding propagates a CustomResourceDefinition."""
    resource = binding.spec.resource
    return resource.kind == "CustomResourceDefinition" and resource.api_version.startswith(
        "apiextensions.k8s.io/"
    )


def with_apis(
    binding: Binding, definition: Object | None, targets: Targets, clusters: Mapping[str, Cluster]
) -> list[Cluster]:
    """Return the clusters whose `apiEnablements` change once a definition is on `targets`.

    A cluster that had the same definition already is believed, whatever it reports. If the input
    lacks the definition, the APIs are those that other clusters report under its name.
    """
    before, is_edited = binding.spec.targets, bool(definition and definition.is_new)
    reached = targets.keys() if is_edited else targets.keys() - before.keys()
    if not (names := (reached | (before.keys() - targets.keys())) & clusters.keys()):
        return []
    plural, _, group = binding.spec.resource.name.partition(".")
    if definition:
        apis = set(_defined(definition, group, plural))
    else:
        listed = (api for cluster in clusters.values() for api in _listed(cluster))
        apis = {
            a for a in listed if (a.group_version.partition("/")[0], a.plural) == (group, plural)
        }
    kinds, changed = {(api.group_version, api.kind) for api in apis}, []
    for cluster in (clusters[name] for name in sorted(names)):
        old = list(_listed(cluster))
        new = [api for api in old if (api.group_version, api.kind) not in kinds]
        new += sorted(apis) if cluster.name in targets else ()
        if set(new) != set(old) and not cluster.is_lost:
            changed.append(_listing(cluster, new))
    return changed


def _defined(definition: Object, group: str, plural: str) -> Iterator[_Api]:
    spec = written(definition, "spec")
    kind, versions = part(spec, "names").get("kind"), spec.get("versions")
    for version in map(part, versions) if isinstance(versions, list) and kind else ():
        if version.get("served") and version.get("name"):
            yield _Api(f"{group}/{version['name']}", plural, str(kind))


def _listed(cluster: Cluster) -> Iterator[_Api]:
    for api in cluster.status.api_enablements:
        yield from (_Api(api.group_version, each.name, each.kind) for each in api.resources)


def _listing(cluster: Cluster, apis: list[_Api]) -> Cluster:
    resources: dict[str, list[dict[str, str]]] = {}
    for api in apis:
        resources.setdefault(api.group_version, []).append({"name": api.plural, "kind": api.kind})
    listed = [{"groupVersion": name, "resources": own} for name, own in resources.items()]
    return view_of(patched(cluster, {"status": {"apiEnablements": listed}}), Cluster)
