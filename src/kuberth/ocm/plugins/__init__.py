"""One rule to a file."""
