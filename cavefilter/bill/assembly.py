"""The one pass over transcripts, which turns their events into conversations without text.

No tokenizer is needed: the usage says how much each prompt grew, and the lengths of the new texts
only share that out.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cavefilter.base import estimate
from cavefilter.bill.conversation import (
    FIXED,
    INPUTS,
    PROSE,
    RESULTS,
    SUMMARY,
    THINKING,
    UNKNOWN,
    USER,
    Conversation,
    MissCause,
    Output,
    Piece,
    Request,
    Result,
    Thread,
)
from cavefilter.bill.sources import Source, Sources
from cavefilter.model.prices import Prices
from cavefilter.model.transcript import (
    ClientTotal,
    Compaction,
    Event,
    Fixture,
    Message,
    Place,
    Reply,
    SummedUsage,
    Title,
    ToolResult,
    Used,
)
from cavefilter.model.usage import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Metered, Usage

# Hears every event. A tool result comes with its record, which is sized once its conversation ends.
Listener = Callable[[Place, Event, Result | None], None]

UNKNOWN_TOOL = "(unknown)"
_NO_USAGE = "Replies that were logged without their usage are not counted"
_LONGEST_TITLE = 200
# A sum of more requests than this is damage, and would fill the memory.
_MOST_SUMMED = 100_000
# Tokens for a character, where no step is large enough to measure it by; and what is believable.
_USUAL_DENSITY, _LOWEST_DENSITY, _HIGHEST_DENSITY = 0.3, 0.15, 1.0
_MEASURABLE_CHARS = 2000
# The markup around a call or a message, and the most that a picture is taken to fill.
_FRAME_TOKENS = 30
_PICTURE_TOKENS = 1600
# Growth up to this multiple of the estimate is the estimate's error. More is unattributed.
_ERROR = 1.3
# A first prompt beyond this holds history that is not in the transcript.
_LARGEST_FIXED = 100_000
# The end of a prompt is often sent again, which is no miss.
_SMALLEST_MISS = 1024
# The same texts open nearly every conversation.
_tokens = functools.lru_cache(maxsize=512)(estimate.tokens)


def conversations(sources: Sources, prices: Prices) -> Iterator[Conversation]:
    """Each conversation with a request that counts. Keep none, as together they fill the memory."""
    return filter(None, map(Assembler(sources, prices).read, sources))


class _Seen(set[int]):
    """The ids met so far, so that a fork's copies count once. Hashes take less room than ids."""

    def is_new(self, key: str) -> bool:
        is_new = hash(key) not in self
        self.add(hash(key))
        return is_new


class Assembler:
    """Reads sources in their order, and remembers the requests that it has billed."""

    def __init__(self, sources: Sources, prices: Prices) -> None:
        self._sources, self._prices, self._seen = sources, prices, _Seen()

    def read(self, source: Source, listener: Listener | None = None) -> Conversation | None:
        """None if no request of it counts."""
        found = _assemble(source, self._sources, self._prices, self._seen, listener)
        if not any(found.counted()):
            return None
        # Files in different folders may share a name.
        found.id = found.id if self._seen.is_new(f"conversation {found.id}") else found.path
        return found


def _assemble(
    source: Source, sources: Sources, prices: Prices, seen: _Seen, listener: Listener | None
) -> Conversation:
    transcript, has_time = source.transcript, sources.selection.has_time
    found = Conversation(source.agent, transcript.id, transcript.files[0], "", [], set(), None)
    drafts: dict[str, _Draft] = defaultdict(lambda: _Draft(seen))
    summed: list[Thread] = []
    titles: dict[str, str] = {}
    for place, event in source.events():
        draft, result = drafts[place.subagent], None
        if isinstance(event, Reply):
            draft.reply(event, place.time)
        elif isinstance(event, ToolResult):
            part = draft.result(event, place.time)
            if part and listener:
                result = draft.record(part, event, has_time(place.time))
        elif isinstance(event, Message):
            draft.message(event, place.time)
            # Text in angle brackets is the client's own.
            if event.kind == "prompt" and not place.subagent and event.text[:1] != "<":
                titles["prompt"] = titles.get("prompt") or _one_line(event.text)
        elif isinstance(event, Fixture):
            draft.fixture(event)
        elif isinstance(event, Used):
            found.used.add((event.kind, event.name))
        elif isinstance(event, Title) and not place.subagent:
            titles["user" if event.is_users else "client"] = _one_line(event.text)
        elif isinstance(event, ClientTotal):
            found.reckoned = event.dollars
        elif isinstance(event, SummedUsage):
            counts = seen.is_new(event.id) and has_time(place.time)
            summed.append(_averaged(event, place.time, prices, counts))
        elif isinstance(event, Compaction):
            found.compactions += draft.compact(event) and has_time(place.time)
            if event.is_automatic and not place.subagent:
                found.compacted_at = event.tokens_before or draft.prompt or None
        if listener:
            listener(place, event, result)
    for subagent, draft in drafts.items():
        if draft.steps:
            found.threads.append(draft.finish(subagent, prices, has_time))
            found.used.update(("tool", tool) for s in draft.steps.values() for tool in s.tools)
    if any(draft.lacks_usage or draft.awaits_usage for draft in drafts.values()):
        sources.reading.uncounted[_NO_USAGE] += 1
    found.threads += summed
    found.project = source.project
    found.title = titles.get("user") or titles.get("client") or titles.get("prompt", "")
    return found


def _one_line(text: str) -> str:
    line = " ".join(text[: 10 * _LONGEST_TITLE].split())
    return line if len(line) <= _LONGEST_TITLE else line[: _LONGEST_TITLE - 1] + "…"


def _averaged(summed: SummedUsage, when: float, prices: Prices, counts: bool) -> Thread:
    """Equal requests that add up to the sum, so that it is not priced as one long prompt."""
    number = min(max(1, summed.requests), _MOST_SUMMED)
    requests: list[Request] = []
    for index in range(number):
        usage = Usage(*((tokens + index) // number for tokens in summed.metered.usage))
        step = _Step(metered=summed.metered._replace(usage=usage), replied=when)
        request = step.request(prices, counts)
        request.added = {FIXED: 0, UNKNOWN: usage.prompt}
        request.dropped = requests[-1].prompt if requests else 0
        requests.append(request)
    return Thread("", requests, [], is_averaged=True)


@dataclass(slots=True)
class _Step:
    """A request as the transcript has it: what came before it, then its reply. In characters."""

    compaction: Compaction | None = None
    # By part: characters, and tokens besides.
    incoming: dict[str, tuple[int, int]] = field(default_factory=dict)
    results: tuple[Result, ...] = ()
    follows_prompt: bool = False
    is_copy: bool = False
    sent: float = 0
    replied: float = 0
    metered: Metered = Metered("", Usage())  # noqa: RUF009
    extras: Sequence[Metered] = ()
    is_final: bool = False
    prose: int = 0
    inputs: int = 0
    thinking: int = 0
    has_thinking: bool = False
    thinking_tokens: int | None = None
    calls: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()

    def add(self, part: str, chars: int, pictures: int) -> None:
        had_chars, had_tokens = self.incoming.get(part, (0, 0))
        self.incoming[part] = (had_chars + chars, had_tokens + _tokens_besides(pictures))

    def request(self, prices: Prices, counts: bool) -> Request:
        metered, when = self.metered, self.replied
        rates = prices.of(metered, when)
        dollars = rates.cost(metered.usage, metered.searches)
        for extra in self.extras:
            dollars += prices.cost(extra, when)
        return Request(
            min(self.sent or when, when),
            when,
            metered,
            rates,
            dollars,
            self.extras,
            counts,
            self.follows_prompt,
            self.compaction,
            self.tools,
            self.reads,
        )


class _Draft:
    """One thread, while it is read."""

    def __init__(self, seen: _Seen) -> None:
        # By the id of the reply.
        self.steps: dict[str, _Step] = {}
        self.next = _Step()
        # A reply has begun without usage, and one has ended without.
        self.awaits_usage = self.lacks_usage = False
        self._seen = seen
        self._pieces: dict[tuple[str, str, str], Piece] = {}
        self._latest = ""
        # The part that each call's result belongs to; empty once it has come.
        self._parts: dict[str, str] = {}

    @property
    def prompt(self) -> int:
        return self.steps[self._latest].metered.usage.prompt if self.steps else 0

    def reply(self, reply: Reply, when: float) -> None:
        step = self.steps.get(reply.id) or self.next
        has_usage = any(reply.metered.usage) or reply.extras
        if step is self.next and has_usage:
            self.steps[reply.id], self.next, self._latest = step, _Step(), reply.id
            step.replied, step.is_copy = when, not self._seen.is_new(reply.id)
            self.awaits_usage = False
        elif step is self.next and reply.metered.model and not step.compaction:
            # A relay may give the usage only with the last part. A compaction's copies have none.
            self.awaits_usage |= bool(reply.prose_chars or reply.uses)
        if has_usage:
            if reply.metered.usage.output >= step.metered.usage.output:
                step.metered, step.extras = reply.metered, reply.extras or step.extras
                step.thinking_tokens = reply.thinking_tokens
            step.is_final |= reply.is_final
        # A resumed conversation may repeat its own earlier rows.
        if reply.id == self._latest:
            step.prose += reply.prose_chars
            step.thinking += reply.thinking_chars
            step.has_thinking |= reply.has_thinking
        for use in reply.uses:
            if use.id not in step.calls:
                self._parts[use.id] = RESULTS + use.tool
                step.calls += (use.id,)
                step.tools += (use.tool,)
                step.reads += (use.reads,) if use.reads else ()
                step.inputs += sum(map(len, [*use.input, *map(str, use.input.values())]))

    def result(self, result: ToolResult, when: float) -> str:
        """The part that it belongs to, or nothing if the row is a repeat."""
        if part := self._parts.get(result.id, RESULTS + UNKNOWN_TOOL):
            self._parts[result.id] = ""
            self._arrive(part, len(result.text), result.pictures, when)
        return part

    def record(self, part: str, result: ToolResult, is_selected: bool) -> Result:
        is_copy = bool(self.steps) and self.steps[self._latest].is_copy
        record = Result(part, len(result.text), result.pictures, is_selected and not is_copy)
        self.next.results += (record,)
        return record

    def message(self, message: Message, when: float) -> None:
        part = SUMMARY if message.kind == "summary" else USER
        self._arrive(part, len(message.text), message.pictures, when)
        self.next.follows_prompt |= message.kind == "prompt"

    def _arrive(self, part: str, chars: int, pictures: int, when: float) -> None:
        self.next.add(part, chars, pictures)
        self.next.sent = when
        self.lacks_usage |= self.awaits_usage

    def fixture(self, fixture: Fixture) -> None:
        key = (fixture.kind, fixture.name, fixture.piece)
        known = self._pieces.get(key)
        # The client may describe its tools only after the first reply.
        since = known.since if known else 0 if len(self.steps) < 2 else len(self.steps)
        self._pieces[key] = Piece(
            fixture.kind,
            fixture.name,
            _tokens(fixture.text),
            fixture.built_in,
            since,
            fixture.is_deferred,
        )
        if since and not known and not fixture.built_in:
            self.next.add(FIXED, len(fixture.text), 0)

    def compact(self, compaction: Compaction) -> bool:
        """Begins a new context. False for a copy, and if there was no request to compact."""
        self.next = _Step(compaction=compaction)
        return bool(self.steps) and self._seen.is_new(f"compaction after {self._latest}")

    def finish(self, subagent: str, prices: Prices, has_time: Callable[[float], bool]) -> Thread:
        steps = list(self.steps.values())
        requests = [s.request(prices, not s.is_copy and has_time(s.replied)) for s in steps]
        _size(steps, requests)
        billed = requests[0].rates.billed_per_token
        pieces = [piece._replace(tokens=piece.tokens * billed) for piece in self._pieces.values()]
        return Thread(subagent, requests, pieces)


def _size(steps: Sequence[_Step], requests: Sequence[Request]) -> None:
    """Works out what each request of a thread added, dropped and missed in the cache."""
    density = _density(steps)
    before: Request | None = None
    fixed, lifetime = 0.0, SHORT_CACHE_SECONDS
    for index, (step, request) in enumerate(zip(steps, requests, strict=True)):
        usage, prompt = request.usage, request.prompt
        request.output = _output(step, density)
        new = {part: chars * density + more for part, (chars, more) in step.incoming.items()}
        if before is None:
            request.added = _opening(new, prompt)
            fixed = request.added[FIXED]
        else:
            request.idle = max(0, request.time - before.time)
            request.cache_seconds = before.rates.cache_seconds or lifetime
            if step.compaction:
                kept = min(fixed, prompt)
                request.dropped = before.prompt - kept
                request.added = {SUMMARY: prompt - kept}
            else:
                _grow(request, before, new)
                _find_miss(request, before)
        for result in step.results:
            scale = request.added.get(result.part, 0) / new[result.part]
            result.request, result.text_tokens = index, result.chars * density * scale
            result.tokens = result.text_tokens + _tokens_besides(result.pictures) * scale
        if usage.cache_write_1h or usage.cache_write_5m:
            is_long = usage.cache_write_1h >= usage.cache_write_5m
            lifetime = LONG_CACHE_SECONDS if is_long else SHORT_CACHE_SECONDS
        before = request


def _tokens_besides(pictures: int) -> int:
    return _FRAME_TOKENS + pictures * _PICTURE_TOKENS


def _density(steps: Sequence[_Step]) -> float:
    """Billed tokens for a character, as the median of the steps that added mostly text."""
    found = []
    for before, step in pairwise(steps):
        chars = sum(chars for chars, _ in step.incoming.values())
        if chars < _MEASURABLE_CHARS or step.compaction or step.follows_prompt:
            continue
        growth = step.metered.usage.prompt - before.metered.usage.prompt
        growth -= sum(more for _, more in step.incoming.values())
        if before.is_final:
            growth -= before.metered.usage.output
        else:
            chars += before.prose + before.inputs + before.thinking
        if _LOWEST_DENSITY <= growth / chars <= _HIGHEST_DENSITY:
            found.append(growth / chars)
    return sorted(found)[len(found) // 2] if found else _USUAL_DENSITY


def _output(step: _Step, density: float) -> Output:
    logged = step.metered.usage.output
    prose = step.prose * density
    inputs = step.inputs * density + _FRAME_TOKENS * len(step.tools)
    thinking = step.thinking * density
    if not step.is_final and thinking + prose + inputs > logged:
        return Output(thinking, prose, inputs)
    if step.thinking_tokens is not None:
        thinking = min(logged, step.thinking_tokens)
    elif step.has_thinking:
        # Its text is a summary, or blank, so it is what the rest leaves over.
        thinking = max(0, logged - prose - inputs)
    if not prose + inputs:
        return Output(thinking, logged - thinking, 0)
    scale = (logged - thinking) / (prose + inputs)
    return Output(thinking, prose * scale, inputs * scale)


def _opening(new: dict[str, float], prompt: int) -> dict[str, float]:
    known = sum(new.values())
    added = _scaled(new, min(1, prompt / known)) if known else {}
    rest = max(0, prompt - known)
    added[FIXED] = min(rest, _LARGEST_FIXED)
    if rest > _LARGEST_FIXED:
        added[UNKNOWN] = rest - _LARGEST_FIXED
    return added


def _grow(request: Request, before: Request, new: dict[str, float]) -> None:
    growth = request.prompt - before.prompt
    output = before.output
    echoed = {THINKING: output.thinking, PROSE: output.prose, INPUTS: output.inputs}
    echo, incoming = sum(output), sum(new.values())
    room = growth - echo
    if room >= incoming / _ERROR:
        # The size of the reply is the surer one, so the rest gives way.
        fitted = min(room, incoming * _ERROR)
        added = _scaled(new, fitted / incoming) if incoming else {}
        added.update(echoed)
        added[UNKNOWN] = room - fitted
    else:
        added, total = new | echoed, echo + incoming
        # Far less growth than text means that older text went: thinking, results or whole turns.
        fitted = growth if growth >= total / 2 else min(total, request.prompt)
        added = _scaled(added, fitted / total) if total else {}
        request.dropped = fitted - growth
    request.added = {part: tokens for part, tokens in added.items() if tokens > 0}


def _scaled(sizes: dict[str, float], scale: float) -> dict[str, float]:
    return {part: tokens * scale for part, tokens in sizes.items()}


def _find_miss(request: Request, before: Request) -> None:
    missed = round(before.prompt - request.dropped) - request.usage.cache_read
    if missed >= _SMALLEST_MISS:
        request.missed, request.miss = missed, _cause(request, before)


def _cause(request: Request, before: Request) -> MissCause:
    if request.usage.input == request.prompt and before.usage.input == before.prompt:
        return "not_cached"
    if request.idle > request.cache_seconds:
        return "idle"
    if request.metered.model != before.metered.model or request.metered.fast != before.metered.fast:
        return "model_switch"
    return "history_edited" if request.dropped else "prefix_changed"
