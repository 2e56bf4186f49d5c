from cavefilter.agents.copilot.settings import HOOKS_FILE, home

__all__ = ["HOOKS_FILE", "home"]
