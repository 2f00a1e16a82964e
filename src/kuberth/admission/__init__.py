"""What the API server and the controllers would do to new objects."""
