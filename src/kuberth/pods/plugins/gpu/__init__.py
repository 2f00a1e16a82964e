"""Plugins that share GPUs between pods, and that pack them with little waste."""
