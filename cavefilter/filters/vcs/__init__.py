"""Filters for git, diffs and gh."""
