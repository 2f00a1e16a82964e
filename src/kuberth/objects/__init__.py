"""Typed views of Kubernetes objects, and the world that holds them."""
