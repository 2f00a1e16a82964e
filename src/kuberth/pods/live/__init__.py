"""The live scheduler without its I/O: changes and the time go in, and writes to make come out."""
