"""Joins files, admission and the schedulers, for Python callers and for the commands."""
