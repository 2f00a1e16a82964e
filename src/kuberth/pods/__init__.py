"""The pod scheduler. It does no I/O and reads no clock.

Start with `scheduler`, which decides for one pod, and `loop.loop`, which says whose turn it is.
"""
