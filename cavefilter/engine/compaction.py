"""Takes one output through the engine. `compact_text` lists the stages in order."""

from __future__ import annotations

import os

from cavefilter.base import estimate, places
from cavefilter.base.files import decode, encode, is_binary
from cavefilter.engine.filtering import choice, guard
from cavefilter.engine.filtering.shaping import shape
from cavefilter.engine.repeats import memory
from cavefilter.engine.repeats.contexts import current_request
from cavefilter.model.call import HistoryRow, Result
from cavefilter.model.limits import TYPICAL
from cavefilter.model.markers import marker
from cavefilter.model.sizes import SMALLEST_REMEMBERED_CHARS
from cavefilter.model.tool import SHELL
from cavefilter.shell import hints
from cavefilter.store.contexts import Seen, hash_lines
from cavefilter.store.originals import Origin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from cavefilter.engine.filtering.draft import Draft
    from cavefilter.engine.stores import Stores
    from cavefilter.model.call import Call
    from cavefilter.store.contexts import Context

# Filters hold several copies of a text. Above this size only the streaming overview runs.
FILTERED_BYTES = 4 << 20
# Filters cost time and memory by the line too, however short it is.
FILTERED_LINES = 100_000
_CHUNK = 1 << 20
# The filters whose lines may be folded in any command's output.
_LISTINGS = ("diff", "git-log", "git-stat", "git-status", "grep", "ls", "paths", "tree")


class Job:
    """What the stages need to know about a call. Its command is parsed here, once."""

    def __init__(self, stores: Stores, call: Call) -> None:
        self.stores = stores
        self.call = call
        self.hint = hints.hint_for(call)
        self.name = self.hint.name if call.kind == SHELL else call.label
        self.project = places.project_of(call.cwd)
        self.paused = stores.paused(self.project, call.time) if call.context else []
        self.is_excluded = choice.is_excluded(self.hint, stores.config, call.argv or (call.label,))
        self.is_remembered = call.kind == SHELL and call.is_remembered

    def allows(self, stage: str, config_key: str) -> bool:
        """Whether deltas or folds may leave something out."""
        return (
            self.call.may_cut and self.stores.config.flag(config_key) and stage not in self.paused
        )

    def as_shown(self, text: str) -> str:
        """What the model gets of `text`, after the agent's own size limits."""
        limits = self.call.limits
        return limits.as_shown(text, self.call.failed) if limits else text


class _Form:
    """One way to show an output."""

    def __init__(self, lines: list[str], filters: list[str], cut_by: list[str]) -> None:
        self.lines = lines
        self.filters = filters
        self.cut_by = cut_by
        # The lines before repeats were folded: what the model can tell from them.
        self.known = lines

    @classmethod
    def of(cls, draft: Draft) -> _Form:
        return cls(draft.result(), draft.filters(), draft.filters(cutting=True))

    def cut_to(self, lines: list[str], by: str) -> _Form:
        return _Form(lines, [*self.filters, by], [*self.cut_by, by])


def compact_text(job: Job, text: str) -> Result:
    call = job.call
    if job.is_excluded or not text or is_binary(encode(text[:8192])):
        return Result(text, job.name)
    if len(text) > FILTERED_BYTES or text.count("\n") > FILTERED_LINES:
        starts = range(0, len(text), _CHUNK)
        overview = _overview(job, lambda: (encode(text[at : at + _CHUNK]) for at in starts))
        return overview or Result(text, job.name)

    draft = _filter(job, text, call.may_cut)
    form: _Form | None = _Form.of(draft)
    has_news = job.is_remembered or draft.filters(cutting=True)
    with job.stores.memory(call if has_news else None) as context:
        findings = _findings(draft) if context and job.is_remembered else {}
        if call.again:
            form = form if _is_failing(call, draft) else None
        elif form and context and job.is_remembered:
            form = _compare_with_last_run(job, form, draft, findings, context)
            form = _fold_repeats(job, form, draft, context)
        form = _if_better(job, text, form, draft.is_fitted)
        try:
            original = _store_original(job, text, form)
        except OSError:  # no store, no cut
            form, original = _if_better(job, text, _Form.of(_filter(job, text, False)), False), ""
        shown = _with_marker(form, original, text.endswith("\n")) if form else text
        if context:
            _remember(job, context, form, shown, findings)
    return _result(job, form, shown, text, original, len(encode(text)))


def compact_file(job: Job, path: str) -> Result:
    """The result holds no text unless it has changed."""
    # A process that the command left running may go on writing.
    size = os.path.getsize(path)

    def chunks() -> Iterator[bytes]:
        with open(path, "rb") as file:
            while chunk := file.read(min(_CHUNK, size - file.tell())):
                yield chunk

    if size > FILTERED_BYTES:
        result = _overview(job, chunks) or Result("", job.name)
    else:
        result = compact_text(job, decode(b"".join(chunks())))
    result.text = result.text if result.changed else ""
    return result


def _filter(job: Job, text: str, may_cut: bool) -> Draft:
    uncut = job.paused if may_cut else None
    return shape(text, job.call, job.hint, job.stores.config, job.project, uncut)


def _findings(draft: Draft) -> dict[str, Any]:
    """The failures and warnings of a test or build run, to compare the next run with."""
    has_run = any(span.findings or span.checked is not None for _, span in draft.claims)
    # With the detail of some failures cut, the rest would make those seem fixed.
    if not has_run or draft.is_abridged:
        return {}
    from cavefilter.engine.repeats import deltas

    return deltas.summarise(draft)


def _is_failing(call: Call, draft: Draft) -> bool:
    """A pipe hides the exit status, so the findings count too."""
    has_findings = any(span.findings for _, span in draft.claims)
    return call.failed or (
        has_findings and any(fact.is_failure for fact in guard.facts_in(draft.lines).values())
    )


def _compare_with_last_run(
    job: Job, form: _Form, draft: Draft, findings: dict[str, Any], context: Context
) -> _Form:
    """This changes the draft's spans, so that they still describe the form's lines."""
    if not (findings and job.allows("deltas", "repeats.deltas")):
        return form
    from cavefilter.engine.repeats import deltas

    claims = list(draft.claims)
    is_shortened = deltas.apply(draft, findings, memory.last_run(context, job.call))
    lines = draft.result()
    if guard.lost_line(draft.guarded, lines, with_messages=False) is not None:
        draft.claims = claims
        return form
    return form.cut_to(lines, "deltas") if is_shortened else _Form(lines, form.filters, form.cut_by)


def _fold_repeats(job: Job, form: _Form, draft: Draft, context: Context) -> _Form:
    hint = job.hint
    is_small = sum(map(len, form.lines)) < SMALLEST_REMEMBERED_CHARS
    is_short_range = len(form.lines) <= hint.ranges * (memory.SHORT_RANGE_LINES + 1)
    if is_small or is_short_range or "overview" in form.filters:
        return form
    if not (job.allows("repeats", "repeats.fold") and (seen := context.seen())):
        return form
    from cavefilter.engine.repeats.folds import fold_repeats

    pinned: set[int] = set()
    at = 0
    for name, span in draft.pieces():
        # Runs are the business of the deltas. Any other program is run again to be watched.
        is_run = span.findings or span.pinned or span.checked is not None
        if is_run or not (hint.only_looks or name in _LISTINGS):
            pinned.update(range(at, at + len(span.lines)))
        at += len(span.lines)
    request, hashes = current_request(context, job.call.id), hash_lines(form.lines)
    this = Seen(request["number"], hint.label, request["key"], hint.only_views, "", 1, hashes)
    if not (lines := fold_repeats(form.lines, seen, this, pinned)):
        return form
    folded = form.cut_to(lines, "repeats")
    folded.known = form.lines
    return folded


def _if_better(job: Job, text: str, form: _Form | None, is_fitted: bool) -> _Form | None:
    """The form, if it is surely smaller than what the model would get of `text`."""
    call, raw = job.call, text.rstrip("\n").split("\n")
    if not form or form.lines == raw or not any(map(str.strip, form.lines)):
        return None
    lines = [*form.lines, marker("3f9a1c07")] if form.cut_by else form.lines
    if not estimate.surely_smaller(raw, lines) or (call.limits and not call.limits.carries(lines)):
        return None
    size = sum(len(line) + 1 for line in lines)
    if not (call.limits and call.limits.truncates(text, call.failed)):
        return form if size <= len(text) else None
    # Unless it was made to fit, a long result costs more than the client's preview.
    most = call.limits.success_chars
    if not is_fitted:
        most = min(most, call.limits.failure_chars if call.may_cut else call.limits.preview_chars)
    return form if call.failed or size <= most else None


def _store_original(job: Job, text: str, form: _Form | None) -> str:
    """The id of the original, or "" if nothing was cut. Raises OSError."""
    if not (form and form.cut_by):
        return ""
    origin = Origin(job.name, form.cut_by, job.project)
    key = job.stores.originals.save(encode(text), origin, job.call.sealed_for)
    job.stores.note_original(key)
    return key


def _with_marker(form: _Form, original: str, ends_line: bool) -> str:
    lines = [*form.lines, marker(original)] if original else form.lines
    return "\n".join(lines) + "\n" * ends_line


def _remember(
    job: Job, context: Context, form: _Form | None, shown: str, findings: dict[str, Any]
) -> None:
    cut_by = form.cut_by if form else []
    if not job.is_remembered:
        # The same request, made again, is still to be answered in full.
        current_request(context, job.call.id)["cut_by"] = cut_by
        return
    got = job.as_shown(shown)
    is_whole = got == shown
    lines = got.rstrip("\n").split("\n")
    memory.remember(
        context,
        job.call,
        job.hint.label,
        form.known if form and is_whole else lines,
        lines,
        exact=job.hint.only_views or not form or form.filters in ([], ["repeats"]),
        cut_by=cut_by,
        summary=findings if is_whole else {},
    )


def _result(
    job: Job, form: _Form | None, shown: str, raw: str, original: str, original_bytes: int
) -> Result:
    """The result with its row for the history. A cut is also noted for `cuts` and for back-off."""
    filters, cut_by = (form.filters, form.cut_by) if form else ([], [])
    row = HistoryRow("run", job.call, job.name, job.as_shown(raw), job.as_shown(shown), filters)
    job.stores.note_cut(job.call, cut_by)
    if original and not job.call.sealed_for:
        job.stores.originals.save_shown(original, original_bytes, row.shown)
        row.original = original if len(encode(row.baseline)) == original_bytes else ""
    result = Result(shown, job.name, bool(form), bool(cut_by), filters)
    result.rows = [row]
    return result


def _overview(job: Job, chunks: Callable[[], Iterable[bytes]]) -> Result | None:
    """Stands for an output that is too large for the filters. None leaves it as it is."""
    call, start = job.call, decode(next(iter(chunks())))
    if job.is_excluded or job.hint.only_views or is_binary(encode(start[:8192])):
        return None
    if not call.may_cut or (call.again and not call.failed) or "overview" in job.paused:
        return None
    from cavefilter.engine.filtering.overview import overview

    try:
        origin = Origin(job.name, ["overview"], job.project)
        original = job.stores.originals.save_large(chunks, origin, call.sealed_for)
        job.stores.note_original(original)
    except OSError:
        return None
    limits = call.limits or TYPICAL
    most = limits.room(failed=True)
    lines = overview(chunks(), limits.room(call.failed) if call.limits else most, most, call.failed)
    form = _Form(lines, ["overview"], ["overview"])
    shown = _with_marker(form, original, ends_line=True)
    with job.stores.memory(call) as context:
        if context:
            _remember(job, context, form, shown, {})
    # No reader takes megabytes, so the baseline is what an agent would have shown.
    baseline = limits.as_shown(start, call.failed)
    return _result(job, form, shown, baseline, original, sum(map(len, chunks())))
