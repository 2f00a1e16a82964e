"""Talking to an API server: credentials, requests, watches, leases and events."""
