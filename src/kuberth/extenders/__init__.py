"""Scheduler extenders, reached over HTTP."""
