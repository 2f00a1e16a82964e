"""A Placement's `celSelector`: `kuberth.cel` applied to ManagedClusters and their scores."""
