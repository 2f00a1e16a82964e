"""Finds the nodes that can be removed: a solver proposes them, and the scheduler tests the plan."""
