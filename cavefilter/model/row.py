from cavefilter.model.call import HistoryRow as Row

__all__ = ["Row"]
