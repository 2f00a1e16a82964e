"""Dynamic resource allocation (DRA): which devices a pod's claims can get on each node.

`plugin` is the entry, and imports the rest only for a pod that needs devices. `inventory` holds
what the drivers publish and the claims have taken, `allocator` states a pod's requests for each
node, and `search` solves them.
"""
