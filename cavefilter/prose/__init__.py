"""Terse mode, memory-file compression and the crew."""
