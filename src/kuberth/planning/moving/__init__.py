"""Moving pods off nodes: who may be evicted, when, and where each one lands."""
