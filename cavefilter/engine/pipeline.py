"""Takes one output through the engine. `compact_text` lists the stages in order."""

from __future__ import annotations

import os

from cavefilter.base import estimate, places
from cavefilter.base.files import decode, encode, is_binary
from cavefilter.base.record import record
from cavefilter.engine.filtering import choice, guard
from cavefilter.engine.filtering.draft import Draft
from cavefilter.engine.filtering.shaping import shape
from cavefilter.engine.repeats import memory
from cavefilter.engine.stores import Stores
from cavefilter.model.call import Call, HistoryRow, Result
from cavefilter.model.limits import SMALLEST_REMEMBERED_CHARS, TYPICAL
from cavefilter.model.markers import marker
from cavefilter.model.tool import SHELL
from cavefilter.shell import hints
from cavefilter.store.contexts import Context, Seen, current_request, hash_lines
from cavefilter.store.originals import Origin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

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
        self.paused = stores.paused(call)
        self.is_excluded = choice.is_excluded(self.hint, stores.config, call.argv or (call.label,))
        self.is_remembered = call.kind == SHELL and call.is_remembered

    def allows(self, stage: str, config_key: str) -> bool:
        """Whether `stage`, which is "deltas" or "repeats", may leave something out of this call."""
        is_on = self.stores.config.flag(config_key) and stage not in self.paused
        return is_on and self.is_remembered and self.call.may_cut and not self.call.again

    def as_shown(self, text: str) -> str:
        """Return what the model gets of `text`, after the agent's own size limits."""
        limits = self.call.limits
        return limits.as_shown(text, self.call.failed) if limits else text


@record
class _Version:
    """A shorter version of an output, which may be shown in its place."""

    lines: list[str]
    # The filters that changed it, and those of them that dropped information.
    filters: list[str]
    cut_by: list[str]
    # The lines as they were before a fold. The model knows them all, as the fold refers to them.
    unfolded: list[str] | None = None
    # The id of the stored output.
    original: str = ""

    @classmethod
    def of(cls, draft: Draft) -> _Version:
        return cls(draft.result(), draft.filters(), draft.filters(cutting=True))

    def cut_to(self, lines: list[str], by: str) -> _Version:
        return _Version(lines, [*self.filters, by], [*self.cut_by, by])

    def text(self, ends_line: bool) -> str:
        lines = [*self.lines, marker(self.original)] if self.original else self.lines
        return "\n".join(lines) + "\n" * ends_line


def compact_text(job: Job, text: str) -> Result:
    """Run the stages in order. `chosen` is None if the output stays as it came."""
    call = job.call
    if job.is_excluded or not text or is_binary(encode(text[:8192])):
        return Result(text, job.name)
    if len(text) > FILTERED_BYTES or text.count("\n") > FILTERED_LINES:
        starts = range(0, len(text), _CHUNK)
        overview = _overview(job, lambda: (encode(text[at : at + _CHUNK]) for at in starts))
        return overview or Result(text, job.name)

    draft = _filter(job, text, call.may_cut)
    findings = _findings(job, draft)
    version = _Version.of(draft)
    with job.stores.memory(call if job.is_remembered or version.cut_by else None) as context:
        if context:
            version = _compare_with_last_run(job, version, draft, findings, context)
            version = _fold_repeats(job, version, draft, context)
        chosen = (
            _store_original(job, text, version)
            if _is_worth_showing(job, text, version, draft)
            else None
        )
        shown = chosen.text(text.endswith("\n")) if chosen else text
        if context:
            _remember(job, context, chosen, shown, findings)
    return _finish(job, chosen, shown, text, len(encode(text)))


def compact_file(job: Job, path: str) -> Result:
    """Compact the output in a file. The result has text only if it changed."""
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


def _findings(job: Job, draft: Draft) -> dict[str, Any]:
    """Return the failures and warnings of a test or build run, for comparison with the next."""
    has_run = any(span.findings or span.checked is not None for _, span in draft.claims)
    # With the detail of some failures cut, the rest would make those seem fixed.
    if not (has_run and job.is_remembered) or draft.is_abridged or job.call.provisional:
        return {}
    from cavefilter.engine.repeats import deltas

    return deltas.summarise(draft)


def _compare_with_last_run(
    job: Job, version: _Version, draft: Draft, findings: dict[str, Any], context: Context
) -> _Version:
    """Shorten the failures that the last run had too. The draft's spans are updated to match."""
    if not (findings and job.allows("deltas", "repeats.deltas")):
        return version
    from cavefilter.engine.repeats import deltas

    claims = list(draft.claims)
    is_shortened = deltas.apply(draft, findings, memory.last_run(context, job.call))
    lines = draft.result()
    if guard.lost_line(draft.guarded, lines, with_messages=False) is not None:
        draft.claims = claims
        return version
    return (
        version.cut_to(lines, "deltas")
        if is_shortened
        else _Version(lines, version.filters, version.cut_by)
    )


def _fold_repeats(job: Job, version: _Version, draft: Draft, context: Context) -> _Version:
    """Replace lines that the context has already seen with a note that says where."""
    hint = job.hint
    is_small = sum(map(len, version.lines)) < SMALLEST_REMEMBERED_CHARS
    is_short_range = len(version.lines) <= hint.ranges * (memory.SHORT_RANGE_LINES + 1)
    if is_small or is_short_range or "overview" in version.filters:
        return version
    if not (job.allows("repeats", "repeats.fold") and (seen := context.seen())):
        return version
    from cavefilter.engine.repeats.folds import fold_repeats

    pinned: set[int] = set()
    at = 0
    for name, span in draft.pieces():
        # Test and build runs get deltas instead. Other programs are rerun to see their output.
        is_run = span.findings or span.pinned or span.checked is not None
        if is_run or not (hint.only_inspects or name in _LISTINGS):
            pinned.update(range(at, at + len(span.lines)))
        at += len(span.lines)
    request, hashes = current_request(context, job.call.call_id), hash_lines(version.lines)
    this = Seen(request["number"], hint.label, request["key"], hint.only_views, "", 1, hashes)
    if not (lines := fold_repeats(version.lines, seen, this, pinned)):
        return version
    folded = version.cut_to(lines, "repeats")
    folded.unfolded = version.lines
    return folded


def _is_worth_showing(job: Job, text: str, version: _Version, draft: Draft) -> bool:
    """Whether `version` is smaller than what the model would get of `text`, and can be used."""
    call, raw = job.call, text.rstrip("\n").split("\n")
    if version.lines == raw or not any(map(str.strip, version.lines)):
        return False
    if call.again and not _is_failing(call, draft):
        return False
    lines = [*version.lines, marker("3f9a1c07")] if version.cut_by else version.lines
    if not estimate.surely_smaller(raw, lines) or (call.limits and not call.limits.carries(lines)):
        return False
    size = sum(len(line) + 1 for line in lines)
    if not (call.limits and call.limits.truncates(text, call.failed)):
        return size <= len(text)
    # Unless it was made to fit, a long result costs more than the client's preview.
    most = call.limits.success_chars
    if not draft.is_fitted:
        most = min(most, call.limits.failure_chars if call.may_cut else call.limits.preview_chars)
    return call.failed or size <= most


def _is_failing(call: Call, draft: Draft) -> bool:
    """Whether the command failed. A pipe hides the exit status, so reported failures count too."""
    has_findings = any(span.findings for _, span in draft.claims)
    return call.failed or (
        has_findings and any(fact.is_failure for fact in guard.facts_in(draft.lines).values())
    )


def _store_original(job: Job, text: str, version: _Version) -> _Version | None:
    """Store `text` if `version` cuts it. If that fails, return a lossless version or None."""
    try:
        if version.cut_by:
            origin = Origin(job.name, version.cut_by, job.project)
            version.original = job.stores.originals.save(
                encode(text), origin, job.call.encrypted_for
            )
            job.stores.note_original(version.original)
        return version
    except OSError:
        draft = _filter(job, text, may_cut=False)
        lossless = _Version.of(draft)
        return lossless if _is_worth_showing(job, text, lossless, draft) else None


def _remember(
    job: Job, context: Context, version: _Version | None, shown: str, findings: dict[str, Any]
) -> None:
    """Record what the model gets, for later folds and deltas, and to notice a repeated request."""
    call, cut_by = job.call, version.cut_by if version else []
    got = job.as_shown(shown).rstrip("\n")
    is_whole = got == shown.rstrip("\n")
    known = "\n".join(version.unfolded or version.lines) if version and is_whole else got
    is_long = len(known) - known.count("\n") >= SMALLEST_REMEMBERED_CHARS
    if job.is_remembered and call.provisional:
        if is_long or cut_by:
            memory.remember_undelivered(context, known, got, cut_by)
        return
    current_request(context, call.call_id)["cut_by"] = cut_by
    if findings and is_whole:
        memory.remember_run(context, call, findings)
    if job.is_remembered and is_long:
        is_exact = job.hint.only_views or not version or version.filters in ([], ["repeats"])
        hashes = hash_lines(known.split("\n")), hash_lines(got.split("\n"))
        memory.remember_lines(context, call, job.hint.label, *hashes, is_exact)


def _finish(job: Job, version: _Version | None, shown: str, raw: str, raw_bytes: int) -> Result:
    """Build the result with its history row, and record a cut for `cuts` and for back-off."""
    row = HistoryRow("run", job.call, job.name, job.as_shown(raw), job.as_shown(shown))
    if not version:
        return Result(shown, job.name, rows=[row])
    row.filters = version.filters
    job.stores.record_cut(job.call, version.cut_by)
    if version.original and not job.call.encrypted_for:
        job.stores.originals.save_shown(version.original, raw_bytes, row.shown)
        row.original = version.original if len(encode(row.baseline)) == raw_bytes else ""
    return Result(shown, job.name, True, bool(version.cut_by), version.filters, [row])


def _overview(job: Job, chunks: Callable[[], Iterable[bytes]]) -> Result | None:
    """Summarise an output that is too large for the filters. Returns None to leave it as it is."""
    call, start = job.call, decode(next(iter(chunks())))
    if job.is_excluded or job.hint.only_views or is_binary(encode(start[:8192])):
        return None
    if not call.may_cut or (call.again and not call.failed) or "overview" in job.paused:
        return None
    from cavefilter.engine.filtering.overview import overview

    try:
        origin = Origin(job.name, ["overview"], job.project)
        original = job.stores.originals.save_large(chunks, origin, call.encrypted_for)
        job.stores.note_original(original)
    except OSError:
        return None
    limits = call.limits or TYPICAL
    most = limits.room(failed=True)
    lines = overview(chunks(), limits.room(call.failed) if call.limits else most, most, call.failed)
    version = _Version(lines, ["overview"], ["overview"], original=original)
    shown = version.text(ends_line=True)
    with job.stores.memory(call) as context:
        if context:
            _remember(job, context, version, shown, {})
    # No reader takes megabytes, so the baseline is what an agent would have shown.
    baseline = limits.as_shown(start, call.failed)
    return _finish(job, version, shown, baseline, sum(map(len, chunks())))
