from cavefilter.agents.codex.tools import of_stdout

__all__ = ["of_stdout"]
