"""Which nodes to add: a linear model proposes them, and the scheduler has the last word."""
