"""Carries out a plan on a live cluster. Only this and `serve` write to one."""
