"""The scheduler estimator of one Karmada member cluster.

Beside the differences from karmada-scheduler-estimator that the manual lists, errors are
INVALID_ARGUMENT or NOT_FOUND rather than UNKNOWN, TLS 1.2 is accepted as well as 1.3, and the
metrics count requests and their total time, but not steps or plugins.
"""
