"""What the mod's `/cavefilter` says: one conversation's savings, its cost and its last cuts."""

from collections import Counter
from typing import Any

from cavefilter.base.escaping import printable
from cavefilter.engine.stores import Stores
from cavefilter.model.call import Call
from cavefilter.model.prices import Metered, Prices, Usage
from cavefilter.report.figures import dollars, plural

_CUTS_SHOWN = 5


def lines(stores: Stores, call: Call, model: str, usage: dict[str, Any]) -> list[str]:
    """`usage` is the client's own account of the conversation."""
    rows = [r for r in stores.history.rows() if r and r.get("conversation") == call.conversation]
    said = ["Off in this conversation."] if stores.config.is_off else []
    if stores.config.values["history.enabled"]:
        said += _savings(rows)
    else:
        said.append("Savings are not recorded: history.enabled is false.")
    if tokens := usage["context"].get("tokens"):
        rates = Prices(stores.config.values).of(Metered(model, Usage(cache_read=tokens)))
        price = f", which costs {dollars(tokens * rates.cache_read)} while the cache is warm"
        said.append(f"Each request carries {tokens:,} tokens{price}.")
    if cost := usage.get("cost"):
        said.append(f"Claude Code puts the cost so far at {dollars(cost['usd'])}.")
    if cuts := [row for row in rows if row["kind"] == "run" and row.get("filters")]:
        said.append("The last cuts (`cavefilter cuts` has the originals of those with a marker):")
    for row in cuts[-_CUTS_SHOWN:]:
        said.append(f"  {printable(row['name'])}: {row['before']:,} → {row['after']:,} tokens")
    return said


def _savings(rows: list[dict[str, Any]]) -> list[str]:
    saved = Counter[str]()
    for row in rows:
        if row["kind"] in ("run", "recall", "injected"):
            saved["results"] += row.get("before", 0) - row["after"]
            saved["numbers"] += row.get("line_numbers", 0)
        elif row["kind"] == "prompt" and row["name"] == "deferred-tools":
            saved["tools"] = row["before"] - row["after"]
            saved["requests"] += row["requests"]
        elif row["kind"] == "tool_search":
            saved["searches"] += 1
    said = [
        f"Saved {saved['results']:,} tokens by compacting results, after recalls, and "
        f"{saved['numbers']:,} by fewer line numbers."
    ]
    if saved["requests"]:
        loading = f"; loading some took {plural(saved['searches'], 'request')}"
        said.append(
            f"Tools that load on demand keep {saved['tools']:,} tokens out of each request"
            f"{loading if saved['searches'] else ''}."
        )
    return said
