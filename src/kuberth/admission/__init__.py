"""Does to new objects what the API server and the built-in controllers would do.

`admit` is the entry point. An object with a uid is stored, and is taken as it is. One without is
new: it is validated, gets its defaults and, if it is a workload, its pods.
"""
