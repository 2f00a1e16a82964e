"""Finds the fewest moves of running pods after which some waiting pods fit."""
