from cavefilter.base.files import lines_from_end

__all__ = ["lines_from_end"]
