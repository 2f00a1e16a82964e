"""Decides as Open Cluster Management's placement controller does: which clusters to select.

Start at `scheduler`. It has `evaluation` filter, score and select among the clusters of a `hub`,
with the rules in `plugins`, and then divides the selection into `groups`. `live` has what only a
controller needs. Nothing here does I/O or reads a clock.
"""
