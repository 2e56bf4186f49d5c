"""The tokens that a request was billed for, and their price from prices.json or the config.

In the file, a `price` is dollars for a million tokens, in the order of `columns`. `long` replaces
it for a whole request whose prompt is `over` a size, before the day `until` if there is one.
`fast`, `tiers` and `regions` multiply it. `earlier` has the prices that held `until` a day, oldest
first. `search` is dollars for one web search. `families` names, by a pattern, the model whose price
is guessed for an unlisted one. `cache_seconds` is the cache's life, where usage does not show it.
`billed_per_token` is how many tokens a model bills for each one of o200k_base. For the
models that Anthropic lists with its newer tokenizer, it is the median growth of recorded prompts.

tests/client/test_bill.py compares Anthropic's prices with Claude Code's own totals.
Google's two sources differ on gemini-2.5-pro since December 2026, so it keeps its earlier price.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from itertools import product
from typing import Any, Literal, NamedTuple, Self

Json = dict[str, Any]
# Where a price comes from: the list or the config, the model's family, or ASSUMED_INPUT.
Basis = Literal["known", "guessed", "assumed"]

SHORT_CACHE_SECONDS, LONG_CACHE_SECONDS = 300, 3600
ASSUMED_INPUT = 3.0
# Multiples of the input price. While the config has these defaults, each model's listed prices
# apply.
_USUAL = {"cache_write_5m": 1.25, "cache_write_1h": 2.0, "cache_read": 0.1, "output": 5.0}
_USUAL_BILLED_PER_TOKEN = 1.2
# What relays and clouds put before a model's name: a route, a region or a vendor.
_PREFIX = re.compile(r"^.*(?:/|anthropic-|-(?=claude-|gpt-|gemini-))")
# What they put after it: a date, a revision, a window, an effort or a speed.
_SUFFIX = re.compile(
    r"(?:[@\[:(]|-(?:\d{8}|\d{4}-\d\d-\d\d|v\d|latest)\b).*"
    r"|(?:-(?:\d+[km]|think(?:ing)?|reasoning|minimal|low|medium|x?high|fast))+$"
)
_VERSION_FIRST = re.compile(r"(?<=^claude-)(\d(?:-\d)?)-(opus|sonnet|haiku|fable|mythos)")
_LONGEST_NAME = 300


class Usage(NamedTuple):
    """No token is in two fields: `input` leaves out the cache, and `output` includes thinking."""

    input: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    cache_read: int = 0
    output: int = 0

    @classmethod
    def of_whole_prompt(cls, prompt: int, read: int, written: int, output: int) -> Self:
        """Convert the counts of a vendor whose input includes cache reads and writes."""
        return cls(max(0, prompt - read - written), written, 0, read, output)

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write_5m + self.cache_write_1h + self.cache_read


class Metered(NamedTuple):
    """The tokens that one model used in a request, and all else that decides their price."""

    model: str
    usage: Usage
    fast: bool = False
    region: str = ""
    searches: int = 0
    # The tier of service, such as "priority".
    tier: str = ""
    # What the client says that it cost, if it does.
    logged_dollars: float = 0


class Rates(NamedTuple):
    """Dollars for one token of each kind, and for one search."""

    input: float
    cache_write_5m: float
    cache_write_1h: float
    cache_read: float
    output: float
    search: float = 0
    basis: Basis = "known"
    # The model's tokens for each one that we count.
    billed_per_token: float = 1
    cache_seconds: int = 0

    def costs(self, usage: Usage) -> dict[str, float]:
        return {kind: count * getattr(self, kind) for kind, count in usage._asdict().items()}

    def prompt_cost(self, usage: Usage) -> float:
        return self._uncached_cost(usage) + usage.cache_read * self.cache_read

    def cost(self, usage: Usage, searches: int = 0) -> float:
        return self.prompt_cost(usage) + usage.output * self.output + searches * self.search

    def fresh(self, usage: Usage) -> float:
        """The mean price of this request's prompt tokens that did not come from the cache."""
        count = usage.prompt - usage.cache_read
        return self._uncached_cost(usage) / count if count else self.cache_read

    def scaled_to(self, dollars: float, usage: Usage) -> Self:
        """Scale these rates so that `usage` costs what the client logged, which beats a guess."""
        scale = dollars / (self.cost(usage) or dollars)
        scaled: Json = {kind: getattr(self, kind) * scale for kind in Usage._fields}
        return self._replace(**scaled, basis="known")

    def _uncached_cost(self, usage: Usage) -> float:
        return (
            usage.input * self.input
            + usage.cache_write_5m * self.cache_write_5m
            + usage.cache_write_1h * self.cache_write_1h
        )


class _Listing(NamedTuple):
    vendor: Json
    entry: Json
    basis: Basis


class Prices:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """`settings` is `Config.values`."""
        with open(os.path.join(os.path.dirname(__file__), "prices.json"), "rb") as file:
            self.vendors: dict[str, Json] = json.load(file)
        self._own_inputs: dict[str, float] = settings["prices.input"]
        self._ratios: dict[str, float] = {kind: settings[f"prices.{kind}"] for kind in _USUAL}
        self._listings: dict[str, _Listing] = {}
        self._rates: dict[tuple[object, ...], Rates] = {}
        # Claude's tokenizer makes more tokens of a text than the one that we count with.
        self.billed_per_token: float = settings["prices.billed_per_token"]

    @property
    def checked(self) -> str:
        """The day on which the oldest list was looked up."""
        return min(str(vendor["checked"]) for vendor in self.vendors.values())

    @property
    def are_own(self) -> bool:
        return bool(self._own_inputs) or self._ratios != _USUAL

    def of(self, metered: Metered, when: float | None = None) -> Rates:
        """The rates for a request that was made at `when`, or now."""
        model = metered.model
        if model not in self._listings:
            self._listings[model] = self._look_up(model)
        listing = self._listings[model]
        period = listing.entry
        if "earlier" in period:
            period = next((each for each in period["earlier"] if _applies_at(each, when)), period)
        long = period.get("long", {})
        is_long = bool(long and metered.usage.prompt > long["over"] and _applies_at(long, when))
        key = (model, period.get("until"), is_long, metered.fast, metered.region, metered.tier)
        if key not in self._rates:
            self._rates[key] = self._rates_of(listing, long if is_long else period, metered)
        rates = self._rates[key]
        if metered.logged_dollars and rates.basis != "known" and any(metered.usage):
            return rates.scaled_to(metered.logged_dollars, metered.usage)
        return rates

    def cost(self, metered: Metered, when: float | None = None) -> float:
        return self.of(metered, when).cost(metered.usage, metered.searches)

    def _look_up(self, model: str) -> _Listing:
        listing = self._listed(model)
        if own := [part for part in self._own_inputs if part.lower() in model.lower()]:
            entry = _usual_entry(self._own_inputs[max(own, key=len)])
            return _Listing({**listing.vendor, "regions": {}}, entry, "known")
        return listing

    def _listed(self, model: str) -> _Listing:
        vendors = self.vendors.values()
        whole, name = _names(model)
        # A few dated snapshots have a price of their own, and relays leave out "preview".
        for spelling, vendor in product((whole, name, f"{name}-preview"), vendors):
            if entry := vendor["models"].get(spelling):
                return _Listing(vendor, entry, "known")
        # The nearest relative: a listed name that this one extends by words, or else its family.
        relatives = [
            ((len(part), part == listed), vendor, listed)
            for vendor in vendors
            for part, listed in (*vendor["families"].items(), *((m, m) for m in vendor["models"]))
            if re.search(part if part != listed else rf"(?<![a-z]){part}(?![a-z\d]|-\d+\b)", name)
        ]
        if not relatives:
            return _Listing({}, _usual_entry(ASSUMED_INPUT), "assumed")
        _, vendor, listed = max(relatives, key=lambda relative: relative[0])
        return _Listing(vendor, vendor["models"][listed], "guessed")

    def _rates_of(self, listing: _Listing, row: Json, metered: Metered) -> Rates:
        vendor, entry = listing.vendor, listing.entry
        price = dict(zip(Usage._fields, row["price"], strict=True))
        for kind, ratio in self._ratios.items():
            if ratio != _USUAL[kind]:
                price[kind] = price["input"] * ratio
        tiers = entry.get("tiers", {})
        if metered.fast or metered.tier == "fast" or "-fast" in metered.model.lower():
            # OpenAI's fast mode is its priority tier.
            scale = entry.get("fast") or tiers.get("priority", 1)
        else:
            scale = tiers.get(metered.tier, 1)
        scale *= vendor.get("regions", {}).get(metered.region, 1) / 1e6
        rates = {kind: dollars * scale for kind, dollars in price.items()}
        billed = self.billed_per_token
        if billed == _USUAL_BILLED_PER_TOKEN:
            billed = entry.get("billed_per_token", billed)
        return Rates(
            **rates,
            search=vendor.get("search", 0),
            basis=listing.basis,
            billed_per_token=vendor.get("billed_per_token", billed),
            cache_seconds=entry.get("cache_seconds", 0),
        )


def _names(model: str) -> tuple[str, str]:
    """A name without what relays put before it, and then also without what they put after it.

    `eu.anthropic.claude-4.1-opus-v1:0` -> `claude-opus-4-1-v1:0`, `claude-opus-4-1`
    """
    name = _PREFIX.sub("", re.sub(r"[-._ ]+", "-", model[-_LONGEST_NAME:].lower()))
    name = _VERSION_FIRST.sub(r"\2-\1", name)
    return name, _SUFFIX.sub("", name).removesuffix("-0")


def _usual_entry(dollars: float) -> Json:
    return {"price": [dollars, *(dollars * ratio for ratio in _USUAL.values())]}


def _applies_at(row: Json, when: float | None) -> bool:
    return "until" not in row or time.strftime("%Y-%m-%d", time.gmtime(when)) < row["until"]
