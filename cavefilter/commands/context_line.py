"""Moved to status_line.py."""

from cavefilter.commands.status_line import show as show
