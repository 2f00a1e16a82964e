"""Joins the fleet schedulers to worlds, and to the pod scheduler for their member clusters."""
