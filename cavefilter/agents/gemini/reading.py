from cavefilter.agents.gemini.handover import obstacle

__all__ = ["obstacle"]
