"""Handles the events of every agent: from its hooks, or from the mod in Claude Code."""
