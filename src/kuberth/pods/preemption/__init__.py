"""Finds the pods to evict so that a more important pod fits."""
