"""Runs the filters over one output, and fits the result to the space that the client gives it."""

from __future__ import annotations

import os

from cavefilter.base import places
from cavefilter.base.files import decode, encode, read_bytes
from cavefilter.config import Config
from cavefilter.engine.filtering import choice, guard
from cavefilter.engine.filtering.cleaning import cleaned
from cavefilter.engine.filtering.draft import Draft
from cavefilter.filters import failures
from cavefilter.filters.base import CHARS_PER_TOKEN, Output, Span
from cavefilter.filters.budget import size_of
from cavefilter.model.call import Call
from cavefilter.model.limits import Limits
from cavefilter.shell.hints import Hint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

_OVER_PREVIEW = 1.4
_MARKER_CHARS = 200
# When these cut, they count each outcome of the whole, so even a hint of a bad one is kept.
_ACCOUNTS = frozenset(("logs", "container-logs", "json"))
_LARGEST_VIEWED_FILE, _MOST_VIEWED_FILES = 1 << 20, 16
_DIFFS = (("git", "diff"), ("git", "show"), ("git", "log"), ("diff",))


def shape(
    text: str, call: Call, hint: Hint, config: Config, project: str, uncut: Collection[str] | None
) -> Draft:
    """Clean, filter and fit `text`. `uncut` names the filters that may not cut; None is all."""
    lines, redrawn = text.split("\n"), False
    if hint.viewed is None:
        lines, redrawn = cleaned(text, uncut is not None and "redraws" not in uncut)
    while len(lines) > 1 and not lines[-1]:
        lines.pop()
    candidates = choice.candidates("\n".join(lines), hint, project)
    limits = call.limits if call.limits and call.limits.truncates(text, call.failed) else None
    # Run again, a command that the agent truncates would only be truncated again.
    rerun = _rerun(call, hint) if call.may_rerun and not limits else None

    def filtered(room: int | None) -> Draft:
        draft = Draft(lines)
        draft.cut_before = ["redraws"] if redrawn else []
        if hint.viewed and candidates:
            for start, end in _viewed_ranges(lines, hint.viewed, call.cwd):
                draft.keep(start, end)
        for candidate in candidates:
            budget = config.number(f"budgets.{candidate.budget}")
            budget = int(min(budget, room / CHARS_PER_TOKEN) if room else budget)
            if room and candidate.budget == "diff":
                # It is shown with all its hunks, or else indexed.
                budget = len(text)
            may_cut = uncut is not None and candidate.name not in uncut
            template = Output([], hint.commands, call.exit_code, may_cut, budget, rerun, room)
            draft.offer(candidate, template)
        return draft

    if not limits or uncut is None or "overview" in uncut or hint.only_views:
        draft = filtered(None)
        if call.limits and uncut is not None and not hint.only_views and draft.filters():
            room = call.limits.room(failed=True)
            if not call.limits.carries([*draft.result(), " " * _MARKER_CHARS]):
                draft = _fitted(filtered(room), room)
        return draft
    room, most = limits.room(call.failed), limits.room(failed=True)
    draft = filtered(room)
    limit = _size_limit(draft, limits, call.failed, config)
    if _size(_fitted(draft, limit)) > limit:
        from cavefilter.engine.filtering.overview import overview

        summary = overview([encode(text)], room, most, call.failed)
        draft.claims = [("overview", Span(0, len(lines), summary, cut=True))]
        draft.cut_before = []
    draft.is_fitted = True
    return draft


def _viewed_ranges(lines: list[str], operands: list[str], cwd: str) -> list[tuple[int, int]]:
    """Find where `lines` repeat a file that is named in `operands` and is on disk."""
    from cavefilter.engine.filtering.matching import Matcher
    from cavefilter.store.contexts import Seen, hash_lines

    sources = []
    for operand in operands[:_MOST_VIEWED_FILES]:
        path = os.path.join(cwd, os.path.expanduser(operand.replace("\0", "")))
        if cwd and os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_VIEWED_FILE:
            hashes = hash_lines(decode(read_bytes(path)).split("\n"))
            sources.append(Seen(0, "", "", True, path, 1, hashes))
    return [(run.start, run.end) for run in Matcher(lines).runs(sources)]


def _size_limit(draft: Draft, limits: Limits, failed: bool, config: Config) -> float:
    """Return the bytes that a draft may take in place of an output that would be truncated."""
    most = limits.room(failed=True)
    diff = sum(size_of(span.lines) for name, span in draft.claims if name == "diff")
    if not failed and 0 < diff <= config.number("budgets.diff") * CHARS_PER_TOKEN:
        # A diff is asked for to be read, so it may fill all that the agent shows.
        return min(most + diff, limits.success_chars - _MARKER_CHARS)
    # Failures, and a filter's account of the whole, are worth more room than a preview.
    if failed or any(span.findings for _, span in draft.claims):
        return most
    preview = min(limits.room(failed) * _OVER_PREVIEW, most)
    return most if preview < _size(draft) <= most and _states_a_failure(draft) else preview


def _fitted(draft: Draft, limit: float) -> Draft:
    if _size(draft) > limit and any(span.findings for _, span in draft.claims):
        from cavefilter.engine.filtering.fitting import fit

        fit(draft, limit)
    return draft


def _size(draft: Draft) -> int:
    return size_of(draft.result())


def _states_a_failure(draft: Draft) -> bool:
    is_account = not _ACCOUNTS.isdisjoint(draft.filters(cutting=True))
    if is_account and any(failures.is_failure(line, failures.POSSIBLE) for line in draft.result()):
        return True
    return any(fact.is_failure for fact in guard.facts_in(draft.guarded).values())


def _rerun(call: Call, hint: Hint) -> str | None:
    """Return the diff command that was run, with our flag, if it ran alone and fits a marker."""
    if len(hint.typed) != 1 or len(hint.commands) != 1:
        return None
    words = hint.typed[0]
    is_diff = any(hint.commands[0][: len(diff)] == diff for diff in _DIFFS)
    command = " ".join(map(places.quote, words)) if call.argv else call.command.strip()
    # In shell text, an operator or a comment would separate the command from our flag.
    is_plain = call.argv or not any(char in command for char in ";&|<>#()`")
    if not (is_diff and is_plain and command.isprintable() and "]" not in command):
        return None
    if words[0].rpartition("/")[2] != hint.commands[0][0]:
        return None
    return f"{places.marker_command()} {command} --no-compact"
