"""The plugins that compare a pod's requests with each node's resources."""
