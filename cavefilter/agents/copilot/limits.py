from cavefilter.agents.copilot.tools import of_stdout

__all__ = ["of_stdout"]
