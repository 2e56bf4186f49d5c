from cavefilter.filters.command_line import selection_may_vary, sought_words

__all__ = ["selection_may_vary", "sought_words"]
