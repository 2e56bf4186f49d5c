from cavefilter.bill.conversation import (
    LABELS,
    MISS,
    miss_cost,
    parts_of,
    summary_cost,
    token_prices,
)

__all__ = ["LABELS", "MISS", "miss_cost", "parts_of", "summary_cost", "token_prices"]
