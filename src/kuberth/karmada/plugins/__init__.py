"""The scheduler's rules, one to a file."""
