from cavefilter.agents.process import is_under_agent

__all__ = ["is_under_agent"]
