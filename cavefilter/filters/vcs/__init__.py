"""Filters for git, diffs and gh."""

# Long enough for a commit's id to be unique in the largest repositories.
HASH_LENGTH = 12
