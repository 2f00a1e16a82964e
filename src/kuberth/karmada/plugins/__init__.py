"""The scheduler's filters and scores, one to a file. Each file has a PLUGIN for `registry`."""
