from cavefilter.model.prices import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Metered, Usage

__all__ = ["LONG_CACHE_SECONDS", "SHORT_CACHE_SECONDS", "Metered", "Usage"]
