"""Moved to tuning.py."""

from cavefilter.model.tuning import Tuning as Levers

__all__ = ["Levers"]
