"""OCM's filters and prioritizers, one to a file.

A filter takes the attempt and a mask of the clusters still in question, and gives a FilterResult. A
prioritizer takes the attempt and the feasible rows, and gives a PrioritizerResult.
"""
