"""Which nodes can go."""
