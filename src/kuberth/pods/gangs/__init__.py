"""Gangs: at least so many pods of a PodGroup are placed, or none."""
