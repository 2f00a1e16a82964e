"""What the fleet schedulers, Karmada's and OCM's, have in common.

A fleet is a hub and its member clusters. A subject is what a fleet scheduler places on clusters: a
Karmada binding or an OCM Placement.
"""
