"""Decides as karmada-scheduler does: bindings to member clusters. No I/O, and no clock."""
