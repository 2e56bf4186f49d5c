from cavefilter.agents.gemini.tools import of_stdout

__all__ = ["of_stdout"]
