"""The plugin interface, and the plain pass that runs a profile's plugins on every node."""
