from cavefilter.agents.codex.settings import in_the_way

__all__ = ["in_the_way"]
