"""Reads each transcript once, and turns its events into a `Conversation`, which holds no text.

No tokenizer is needed. The logged usage says how much each prompt grew, and that growth is split
among the new texts by their lengths.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cavefilter.base import estimate, places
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
    PromptPiece,
    Request,
    Result,
    Thread,
)
from cavefilter.bill.sources import READERS, Source, Sources
from cavefilter.model.prices import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Prices, Usage
from cavefilter.model.transcript import (
    NO_USAGE,
    ClientTotal,
    Compaction,
    Event,
    Message,
    Place,
    PromptText,
    Reply,
    SummedUsage,
    Title,
    ToolResult,
    Used,
)
from cavefilter.report.figures import shortened

# Called for every event. A tool result comes with its `Result`, whose token counts are filled in
# once the whole conversation has been read.
Listener = Callable[[Place, Event, Result | None], None]

UNKNOWN_TOOL = "(unknown)"
_LONGEST_TITLE = 200
_INVALID_IN_PATH = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
# A logged total of more requests than this is damaged, and expanding it would fill the memory.
_MOST_SUMMED = 100_000
# Density is tokens per character. The default is for threads in which it cannot be measured, and a
# measurement outside the bounds is discarded.
_DEFAULT_DENSITY, _LOWEST_DENSITY, _HIGHEST_DENSITY = 0.3, 0.15, 1.0
_MEASURABLE_CHARS = 2000
# The tokens of the markup around a call or a message, and the most that a picture can take.
_MARKUP_TOKENS = 30
_PICTURE_TOKENS = 1600
# Growth up to this multiple of the estimate is the estimate's error. More is unattributed.
_TOLERANCE = 1.3
# A first prompt beyond this holds history that is not in the transcript.
_LARGEST_FIXED = 100_000
# The end of a prompt is often sent uncached again, so fewer tokens than this are no cache miss.
_SMALLEST_MISS = 1024
# The same texts open nearly every conversation.
_tokens = functools.lru_cache(maxsize=512)(estimate.tokens)


def conversations(sources: Sources, prices: Prices) -> Iterator[Conversation]:
    """Yield each selected conversation. Do not keep them: together they can fill the memory."""
    return filter(None, (assemble(source, sources, prices) for source in sources))


def assemble(
    source: Source, sources: Sources, prices: Prices, listener: Listener | None = None
) -> Conversation | None:
    """Read one conversation. Return None if none of its requests is selected."""
    (agent, transcript), selection = source, sources.selection
    found = Conversation(agent, transcript.id, transcript.files[0])
    builders: dict[str, _ThreadBuilder] = defaultdict(lambda: _ThreadBuilder(sources))
    summed: list[Thread] = []
    titles: dict[str, str] = {}
    for place, event in READERS[agent].events(transcript, sources.reading):
        if not found.project:
            found.project = places.project_of(_INVALID_IN_PATH.sub("", place.cwd))
            if found.project and not selection.has_project(found.project):
                sources.reading.advance(transcript.size)
                return None
        builder, result = builders[place.subagent], None
        if isinstance(event, Reply):
            builder.reply(event, place.time)
        elif isinstance(event, ToolResult):
            part = builder.result(event, place.time)
            result = builder.record(part, event, place.time) if part and listener else None
        elif isinstance(event, Message):
            builder.message(event, place.time)
            # Text in angle brackets is the client's own.
            if event.kind == "prompt" and not place.subagent and event.text[:1] != "<":
                titles["prompt"] = titles.get("prompt") or _one_line(event.text)
        elif isinstance(event, PromptText):
            builder.prompt_text(event)
        elif isinstance(event, Used):
            found.used.add((event.kind, event.name))
        elif isinstance(event, Title) and not place.subagent:
            titles["user" if event.is_users else "client"] = _one_line(event.text)
        elif isinstance(event, ClientTotal):
            found.client_dollars = event.dollars
        elif isinstance(event, SummedUsage):
            is_counted = sources.is_new(event.id) and selection.has_time(place.time)
            summed.append(_averaged_thread(event, place.time, prices, is_counted))
        elif isinstance(event, Compaction):
            found.compactions += builder.compact(event) and selection.has_time(place.time)
            if event.is_automatic and not place.subagent:
                found.compacted_at = event.tokens_before or builder.latest.prompt or None
        if listener:
            listener(place, event, result)
    found.threads = [each.finish(name, prices) for name, each in builders.items() if each.requests]
    found.threads += summed
    found.used.update(("tool", tool) for builder in builders.values() for tool in builder.tools)
    found.title = titles.get("user") or titles.get("client") or titles.get("prompt", "")
    if any(builder.lacks_usage or builder.awaits_usage for builder in builders.values()):
        sources.reading.uncounted[NO_USAGE] += 1
    if not (selection.has_project(found.project) and any(found.counted())):
        return None
    # Files in different folders may share a name.
    found.id = found.id if sources.is_new(f"conversation {found.id}") else found.path
    return found


def _one_line(text: str) -> str:
    return shortened(" ".join(text[: 10 * _LONGEST_TITLE].split()), _LONGEST_TITLE)


def _averaged_thread(summed: SummedUsage, when: float, prices: Prices, is_counted: bool) -> Thread:
    """Split a logged total into equal requests, so that it is not priced as one long prompt."""
    number = min(max(1, summed.requests), _MOST_SUMMED)
    requests: list[Request] = []
    for index in range(number):
        usage = Usage(*((tokens + index) // number for tokens in summed.metered.usage))
        metered = summed.metered._replace(usage=usage)
        request = Request(when, when, metered, usage, usage.prompt, is_counted=is_counted)
        request.added = {FIXED: 0, UNKNOWN: request.prompt}
        request.dropped = requests[-1].prompt if requests else 0
        _set_price(request, prices)
        requests.append(request)
    return Thread("", requests, [], is_averaged=True)


def _set_price(request: Request, prices: Prices) -> None:
    request.rates = prices.of(request.metered, request.replied)
    request.dollars = request.rates.cost(request.usage, request.metered.searches)
    for extra in request.extras:
        request.dollars += prices.cost(extra, request.replied)


@dataclass(slots=True)
class _LoggedRequest(Request):
    """A request, with the lengths of the texts that came before it and of those in its reply."""

    # By part: the characters of text, and the tokens of markup and pictures.
    incoming: dict[str, tuple[int, int]] = field(default_factory=dict)
    results: tuple[Result, ...] = ()
    calls: tuple[str, ...] = ()
    is_copy: bool = False
    is_final: bool = False
    prose_chars: int = 0
    input_chars: int = 0
    thinking_chars: int = 0
    has_thinking: bool = False
    thinking_tokens: int | None = None


class _ThreadBuilder:
    """Collects the requests of one thread from its events."""

    def __init__(self, sources: Sources) -> None:
        # By the id of the reply.
        self.requests: dict[str, _LoggedRequest] = {}
        self.latest, self._next = _LoggedRequest(), _LoggedRequest()
        self.tools: set[str] = set()
        # The current reply has no usage yet; and some reply ended without ever getting any.
        self.awaits_usage = self.lacks_usage = False
        self._is_new, self._has_time = sources.is_new, sources.selection.has_time
        self._pieces: dict[tuple[str, str, str], PromptPiece] = {}
        # By call id, the part that its result belongs to. It is emptied once the result has come.
        self._parts: dict[str, str] = {}

    def reply(self, reply: Reply, when: float) -> None:
        request, usage = self.requests.get(reply.id, self._next), reply.metered.usage
        if any(usage) or reply.extras:
            if request is self._next:
                self.requests[reply.id] = self.latest = request
                self._next = _LoggedRequest()
                request.time, request.replied = min(request.time or when, when), when
                request.is_copy = not self._is_new(reply.id)
                request.is_counted = not request.is_copy and self._has_time(when)
                self.awaits_usage = False
            if usage.output >= request.usage.output:
                request.metered, request.usage, request.prompt = reply.metered, usage, usage.prompt
                request.extras = reply.extras or request.extras
                request.thinking_tokens = reply.thinking_tokens
            request.is_final |= reply.is_final
        elif request is self._next and reply.metered.model and not request.compaction:
            # A relay may give the usage only with the last part. A compaction's copies have none.
            self.awaits_usage |= bool(reply.prose_chars or reply.uses)
        # A resumed conversation may repeat its own earlier rows.
        if request is self.latest:
            request.prose_chars += reply.prose_chars
            request.thinking_chars += reply.thinking_chars
            request.has_thinking |= reply.has_thinking
        for use in reply.uses:
            if use.id not in request.calls:
                self._parts[use.id] = RESULTS + use.tool
                self.tools.add(use.tool)
                request.calls += (use.id,)
                request.tools += (use.tool,)
                request.reads += (use.reads,) if use.reads else ()
                for name, value in use.input.items():
                    request.input_chars += len(name) + len(str(value))

    def result(self, result: ToolResult, when: float) -> str:
        """Add a tool result. Return its part, or "" if this result was seen before."""
        if part := self._parts.get(result.id, RESULTS + UNKNOWN_TOOL):
            self._parts[result.id] = ""
            self._add(part, result.text, result.pictures, when)
        return part

    def record(self, part: str, result: ToolResult, when: float) -> Result:
        is_counted = self._has_time(when) and not self.latest.is_copy
        record = Result(part, len(result.text), result.pictures, is_counted)
        self._next.results += (record,)
        return record

    def message(self, message: Message, when: float) -> None:
        part = SUMMARY if message.kind == "summary" else USER
        self._add(part, message.text, message.pictures, when)
        self._next.follows_prompt |= message.kind == "prompt"

    def prompt_text(self, shown: PromptText) -> None:
        kind, name, text, piece, built_in, is_deferred = shown
        known = self._pieces.get(key := (kind, name, piece))
        # The client may describe its tools only after the first reply.
        since = known.since if known else 0 if len(self.requests) < 2 else len(self.requests)
        self._pieces[key] = PromptPiece(kind, name, _tokens(text), built_in, since, is_deferred)
        if since and not known and not built_in:
            self._add(FIXED, text, 0, self._next.time)

    def _add(self, part: str, text: str, pictures: int, when: float) -> None:
        chars, tokens = self._next.incoming.get(part, (0, 0))
        self._next.incoming[part] = (chars + len(text), tokens + _non_text_tokens(pictures))
        self._next.time = when
        self.lacks_usage |= self.awaits_usage and part != FIXED

    def compact(self, compaction: Compaction) -> bool:
        """Begin a new context. Return False for a copy, or if there was nothing to compact."""
        self._next = _LoggedRequest(compaction=compaction)
        latest = next(reversed(self.requests), None)
        return latest is not None and self._is_new(f"compaction after {latest}")

    def finish(self, subagent: str, prices: Prices) -> Thread:
        requests = list(self.requests.values())
        for request in requests:
            _set_price(request, prices)
        _attribute_tokens(requests)
        billed = requests[0].rates.billed_per_token
        pieces = [piece._replace(tokens=piece.tokens * billed) for piece in self._pieces.values()]
        return Thread(subagent, [*requests], pieces)


def _attribute_tokens(requests: Sequence[_LoggedRequest]) -> None:
    """Work out what each request of a thread added, dropped and missed in the cache."""
    density, lifetime = _density(requests), SHORT_CACHE_SECONDS
    for index, request in enumerate(requests):
        request.output = _split_output(request, density)
        new = {part: chars * density + more for part, (chars, more) in request.incoming.items()}
        if not index:
            request.added = _split_first_prompt(new, request.prompt)
        else:
            before = requests[index - 1]
            request.idle = max(0, request.time - before.time)
            request.cache_seconds = before.rates.cache_seconds or lifetime
            if request.compaction:
                kept = min(requests[0].added[FIXED], request.prompt)
                request.dropped = before.prompt - kept
                request.added = {SUMMARY: request.prompt - kept}
            else:
                _split_growth(request, before, new)
                _find_miss(request, before)
        for result in request.results:
            scale = request.added.get(result.part, 0) / new[result.part]
            result.request, result.text_tokens = index, result.chars * density * scale
            result.tokens = result.text_tokens + _non_text_tokens(result.pictures) * scale
        short, long = request.usage.cache_write_5m, request.usage.cache_write_1h
        if short or long:
            lifetime = LONG_CACHE_SECONDS if long >= short else SHORT_CACHE_SECONDS


def _non_text_tokens(pictures: int) -> int:
    return _MARKUP_TOKENS + pictures * _PICTURE_TOKENS


def _density(requests: Sequence[_LoggedRequest]) -> float:
    """Measure billed tokens per character: the median over requests that added mostly text."""
    found = []
    for before, request in pairwise(requests):
        chars, growth = 0, request.prompt - before.prompt
        for length, non_text in request.incoming.values():
            chars, growth = chars + length, growth - non_text
        if chars < _MEASURABLE_CHARS or request.compaction or request.follows_prompt:
            continue
        if before.is_final:
            growth -= before.usage.output
        else:
            chars += before.prose_chars + before.input_chars + before.thinking_chars
        if _LOWEST_DENSITY <= growth / chars <= _HIGHEST_DENSITY:
            found.append(growth / chars)
    return sorted(found)[len(found) // 2] if found else _DEFAULT_DENSITY


def _split_output(request: _LoggedRequest, density: float) -> dict[str, float]:
    """Split a reply's output tokens into thinking, prose and tool inputs."""
    logged = request.usage.output
    thinking, prose = request.thinking_chars * density, request.prose_chars * density
    inputs = request.input_chars * density + _MARKUP_TOKENS * len(request.tools)
    if request.is_final or thinking + prose + inputs <= logged:
        if request.thinking_tokens is not None:
            thinking = min(logged, request.thinking_tokens)
        elif request.has_thinking:
            # The logged thinking is summarised or blank, so take what the other parts leave over.
            thinking = max(0, logged - prose - inputs)
        share = inputs / (prose + inputs) if inputs else 0
        prose, inputs = (logged - thinking) * (1 - share), (logged - thinking) * share
    return {THINKING: thinking, PROSE: prose, INPUTS: inputs}


def _split_first_prompt(new: dict[str, float], prompt: int) -> dict[str, float]:
    """Split a thread's first prompt. What the `new` texts do not explain is the fixed prompt."""
    known = sum(new.values())
    added = _scaled(new, min(known, prompt))
    rest = max(0, prompt - known)
    added[FIXED] = min(rest, _LARGEST_FIXED)
    if rest > _LARGEST_FIXED:
        added[UNKNOWN] = rest - _LARGEST_FIXED
    return added


def _split_growth(request: Request, before: Request, new: dict[str, float]) -> None:
    """Split the prompt's growth among the previous reply and the `new` texts."""
    growth = request.prompt - before.prompt
    reply, incoming = sum(before.output.values()), sum(new.values())
    if (room := growth - reply) >= incoming / _TOLERANCE:
        # The reply's size is better known, so only the estimates of the new texts are scaled.
        fitted = min(room, incoming * _TOLERANCE)
        request.added = _scaled(new, fitted) | before.output | {UNKNOWN: room - fitted}
    else:
        # Far less growth than new text means that the client dropped older text.
        total = reply + incoming
        fitted = growth if growth >= total / 2 else min(total, request.prompt)
        request.added, request.dropped = _scaled(new | before.output, fitted), fitted - growth


def _scaled(sizes: dict[str, float], total: float) -> dict[str, float]:
    scale = total / (sum(sizes.values()) or 1)
    return {part: tokens * scale for part, tokens in sizes.items()}


def _find_miss(request: Request, before: Request) -> None:
    missed = round(before.prompt - request.dropped) - request.usage.cache_read
    if missed >= _SMALLEST_MISS:
        request.missed, request.miss = missed, _miss_cause(request, before)


def _miss_cause(request: Request, before: Request) -> MissCause:
    if request.usage.input == request.prompt and before.usage.input == before.prompt:
        return "not_cached"
    if request.idle > request.cache_seconds:
        return "idle"
    if request.metered.model != before.metered.model or request.metered.fast != before.metered.fast:
        return "model_switch"
    return "history_edited" if request.dropped else "prefix_changed"
