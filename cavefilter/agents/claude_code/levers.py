"""Moved to tuning.py."""

from cavefilter.agents.claude_code.tuning import *  # noqa: F403
