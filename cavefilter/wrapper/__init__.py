"""Runs the real program and prints its compacted output."""
