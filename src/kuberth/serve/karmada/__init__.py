"""The controller that stands in for karmada-scheduler."""
