"""Decides as karmada-scheduler does: which member clusters get a binding's replicas.

Start at `scheduler`, which runs the `plugins` (`filtering`), chooses clusters (`spread`) and
divides the replicas (`division`). It reads a `cache`, and `writes` turns its result into patches.
`detector` makes bindings from policies, for offline runs. Nothing here does I/O or reads a clock.

"Room" is how many more replicas a cluster can take, which Karmada calls available replicas.
"""
