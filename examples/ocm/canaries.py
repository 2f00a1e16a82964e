"""A cluster plugin: only Placements that roll out in groups may use the canary clusters."""

import kuberth


class SpareCanaries(kuberth.ClusterPlugin):
    def filter(self, subject, clusters):
        if "decisionStrategy" not in subject.manifest.get("spec", {}):
            yield kuberth.Reject(clusters.has_label("canary", "true"), "cluster is a canary")
