"""Runs the real program and prints its compacted output.

`main` decides whether to hold the output. `capture` (or `windows`) then runs the `job`, reading its
`outlets` into `streams`, which hold the output until it is printed.
"""
