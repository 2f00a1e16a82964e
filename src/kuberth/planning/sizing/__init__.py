"""Finds the nodes to add: a linear model proposes them, and the scheduler tests each proposal."""
