"""Answers as tables, JSON and YAML."""
