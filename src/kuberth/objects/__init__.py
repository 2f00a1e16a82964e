"""Typed views of Kubernetes objects, and the `World` that holds them.

A view is an immutable struct with only the fields that placement reads, named as in the Kubernetes
API. The object's whole JSON stays in `source.raw`. `decode` makes views, and `manifest` turns them
back into whole objects.
"""
