"""The scheduler's picture of the cluster: nodes as columns, pods, counts, and trials."""
