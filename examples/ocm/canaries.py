"""A cluster plugin: only Placements that roll out in groups may use the canary clusters."""

from kuberth import ClusterPlugin, Reject


class SpareCanaries(ClusterPlugin):
    def filter(self, subject, clusters):
        if "decisionStrategy" not in subject.manifest.get("spec", {}):
            yield Reject(clusters.has_label("canary", "true"), "cluster is a canary")
