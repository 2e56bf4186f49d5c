from cavefilter.agents.copilot.settings import CLAUDE_SETTINGS, in_the_way, read, settings_files

__all__ = ["CLAUDE_SETTINGS", "in_the_way", "read", "settings_files"]
