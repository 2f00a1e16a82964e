"""Controllers on a live API server, and the runtime that they share."""
