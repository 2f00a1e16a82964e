"""The scheduler estimator of one Karmada member cluster."""
