from cavefilter.config.trust import meaning, needing_trust

__all__ = ["meaning", "needing_trust"]
