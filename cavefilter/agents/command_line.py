from cavefilter.agents.process import describe

__all__ = ["describe"]
