from cavefilter.bill.replay import Amount, Output, Tally, Totals

__all__ = ["Amount", "Output", "Tally", "Totals"]
