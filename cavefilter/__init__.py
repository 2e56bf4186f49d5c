"""Cuts the tokens a coding agent reads. `cavefilter.api.compact` does so for other programs."""

__version__ = "0.3.0"
