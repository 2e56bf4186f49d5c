"""Every config key, with its default."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULTS: dict[str, Any] = {
    "version": 1,
    "enabled": True,
    "exclude": [],
    "hook.rewrite": True,
    "hook.replace_output": True,
    "mod.defer_tools": True,
    "mod.sparse_line_numbers": True,
    "history.enabled": True,
    "wrapper.hold_seconds": 90,
    "budgets.diff": 8000,
    "budgets.search": 2000,
    "budgets.listing": 2500,
    "budgets.log": 1500,
    "budgets.json": 4000,
    "budgets.other": 2000,
    "repeats.fold": True,
    "repeats.deltas": True,
    "repeats.back_off": True,
    "read_guard.enabled": False,
    "read_guard.tokens": 8000,
    "compaction.between_tasks": False,
    "compaction.ceiling": 300_000,
    "compaction.note": True,
    "cold_cache.warn": True,
    "cold_cache.hold": False,
    "cold_cache.dollars": 1.0,
    "store.max_days": 7,
    "store.max_mb": 200,
    "prices.cache_read": 0.1,
    "prices.cache_write_5m": 1.25,
    "prices.cache_write_1h": 2.0,
    "prices.output": 5.0,
    "prices.billed_per_token": 1.2,
    "prices.input": {},
    "terse.level": "off",
    "terse.remind_every": 5,
    "compress.model": "sonnet",
    "crew.investigator_model": "haiku",
    "crew.builder_model": "inherit",
    "crew.reviewer_model": "haiku",
    "proxy.keep_days": 90,
}
# The boolean settings that are on by default. Any config file can turn them off.
SWITCHES = tuple(key for key, value in DEFAULTS.items() if value is True)
# These govern data that all projects share, so no project may set them.
USER_ONLY = ("store.max_days", "store.max_mb", "proxy.keep_days")
TERSE_LEVELS = ("lite", "full", "ultra", "wenyan", "off")
