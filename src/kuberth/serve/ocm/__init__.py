"""Stand-ins for Open Cluster Management's placement controller and its debug server."""
