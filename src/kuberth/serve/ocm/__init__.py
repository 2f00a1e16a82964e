"""Stand-ins for Open Cluster Management's placement controller and its debug server.

Beside the differences from OCM that the manual lists, these are deliberate:

- A caller without credentials gets 401, not 403. One without the right gets 403 even for a missing
  Placement, not 404. Either body is `{"error": ...}`, never a Status.
- An always-allowed path waives the right to the path, but not the right to placements.
- No events are written about the process itself, and OpenShift's topology is not read.
"""
