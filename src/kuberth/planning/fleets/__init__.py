"""Runs the fleet schedulers offline, and asks them what-if questions.

`table` lists the schedulers, and `karmada` and `ocm` adapt each to a world. `baseline` brings them
to rest, and `losses` and `changes` compare that with a loss of clusters or with new manifests.
"""
