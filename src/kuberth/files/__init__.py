"""Reads and writes dumps, manifests and price tables.

`read` is the entry point. A path becomes text (`content`), the text becomes JSON documents
(`documents`, which converts YAML), and each document becomes objects (`objects.decode`). `write`
saves objects again.
"""
