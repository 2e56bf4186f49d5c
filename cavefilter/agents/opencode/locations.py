from cavefilter.agents.opencode.settings import PLUGIN_FILE, home

__all__ = ["PLUGIN_FILE", "home"]
