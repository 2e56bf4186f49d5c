from cavefilter.agents.opencode.tools import of_stdout

__all__ = ["of_stdout"]
