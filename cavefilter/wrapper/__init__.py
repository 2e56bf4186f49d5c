"""Runs the real program and prints its compacted output.

`main` decides whether to capture the output. `capture` (or `windows`) then runs the program, which
writes to the pipes or files of `outlets`. `streams` holds that output back, and `job` decides when
to print it and in what form. `process` starts the program and forwards signals.
"""
