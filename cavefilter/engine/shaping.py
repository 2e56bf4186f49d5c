"""Runs the filters over one output, and fits the result to the space that the client gives it."""

from __future__ import annotations

from cavefilter import places
from cavefilter.engine import choice, client_limits
from cavefilter.engine.cleaning import clean_lines
from cavefilter.engine.draft import Draft
from cavefilter.filters.base import CHARS_PER_TOKEN, Output, Span
from cavefilter.store.files import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from cavefilter.config import Config
    from cavefilter.engine.call import Call
    from cavefilter.engine.hints import Hint

# Room for the recall marker, and for the client's own "Exit code" line.
_MARGIN_CHARS = 200
_DIFFS = (("git", "diff"), ("git", "show"), ("git", "log"), ("diff",))


def shape(
    text: str, call: Call, hint: Hint, config: Config, project: str, uncut: Collection[str] | None
) -> Draft:
    """`uncut` names the filters that may not cut; None stands for all."""
    lines = text.split("\n") if hint.viewed is not None else clean_lines(text)
    while len(lines) > 1 and not lines[-1]:
        lines.pop()
    candidates = choice.candidates("\n".join(lines), hint, project)

    def filtered(room: int | None) -> Draft:
        draft = Draft(lines)
        if hint.viewed and candidates:
            from cavefilter.engine.viewed import viewed_ranges

            for start, end in viewed_ranges(lines, hint.viewed, call.cwd):
                draft.keep(start, end)
        for candidate in candidates:
            budget = config.number(f"budgets.{candidate.budget}")
            budget = min(budget, room / CHARS_PER_TOKEN) if room else budget
            may_cut = uncut is not None and candidate.name not in uncut
            template = Output(
                [], hint.commands, call.exit_code, may_cut, int(budget), _rerun(call, hint)
            )
            draft.offer(candidate, template)
        return draft

    is_truncated = call.client and client_limits.truncates(text, call.failed)
    if not is_truncated or uncut is None or hint.viewed is not None:
        return filtered(None)
    room = client_limits.FAILURE_CHARS if call.failed else client_limits.PREVIEW_CHARS
    draft = filtered(room - _MARGIN_CHARS)
    size = sum(len(line) + 1 for line in draft.result())
    # Failures, and a filter's account of the whole, are worth a little more than the preview.
    has_findings = any(span.findings for _, span in draft.claims)
    limit = (
        client_limits.FAILURE_CHARS - _MARGIN_CHARS if has_findings or call.failed else room * 1.2
    )
    if size <= limit or "overview" in uncut:
        return draft
    return _overview(lines, text, room - _MARGIN_CHARS)


def _overview(lines: list[str], text: str, room: int) -> Draft:
    from cavefilter.engine.overview import overview

    summary = overview([encode(text)], room, client_limits.FAILURE_CHARS - _MARGIN_CHARS)
    draft = Draft(lines)
    draft.claims = [("overview", Span(0, len(lines), summary, cut=True))]
    return draft


def _rerun(call: Call, hint: Hint) -> str | None:
    """The diff command that was run, with our flag, if it was run alone and fits in a marker."""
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
