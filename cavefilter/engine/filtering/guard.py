"""Checks that a shorter text still holds every failure. It knows nothing about the filters."""

from __future__ import annotations

from cavefilter.filters import failures
from cavefilter.filters.failures import Kind
from cavefilter.model import markers
from cavefilter.model.limits import TYPICAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator, Sequence

# These patterns are compiled on first use, so that an output with no failure never loads `re`.
_CASE = r"[\[/(]"
_DURATION = r"[ (\[]{1,3}[\d.]{1,12} ?m?s[)\]]?$"
_COUNT = r"(?<![\w.])([1-9]\d{0,8}) (failed|passed|errors?|failures?)\b"
# Filters may shorten paths and drop a project or rule suffix without harming the message.
_DECORATION = r"(?<!\S)(?=\S*?[/\\])\S++|\[[^\[\]]*+\]$"
_ESLINT_ROW = rf" *+{failures.POSITION} ++(?:(?P<fails>error|Error:)|warning|Warning:) "
_ABOVE_AN_ARROW = rf"error\b|{failures.LINT_RULE}|invalid-syntax: "
_OPENING_WORDS = 4
_GUARDED = (*failures.FAILURES, Kind.RETRIED, Kind.TALLY)


class Fact:
    """What must survive of one line. Each part is a list of phrases: words that stay adjacent."""

    __slots__ = ("identity", "kind", "message")

    def __init__(
        self,
        identity: Sequence[tuple[str, ...]],
        message: Sequence[tuple[str, ...]] = (),
        kind: str | None = Kind.ERROR,
    ) -> None:
        # The test's name, the location or the counts.
        self.identity = identity
        self.message = message
        self.kind = kind

    @property
    def is_failure(self) -> bool:
        return self.kind in failures.FAILURES


def facts_in(lines: Sequence[str], but: Container[str] = ()) -> dict[str, Fact]:
    """Return the lines that state a failure or a verdict, each with what must survive of it."""
    # Our own marker, and an arrow to a place, must survive too.
    words = (*failures.search_words(failures.SURE, _GUARDED), " recall ", "--> ")
    suspects = failures.worth_matching([x for x in dict.fromkeys(lines) if x not in but], words)
    if not suspects:
        return {}
    from cavefilter.filters.prefixes import bare

    facts = {line: fact for line in suspects if (fact := _fact_of(line))}
    if any(bare(line) != line for line in suspects):
        lines = list(map(bare, lines))
    return facts | {line: fact for line, fact in _facts_across(lines) if line not in but}


def lost_line(before: list[str], after: list[str], *, with_messages: bool = True) -> str | None:
    """Return a line of `before` whose failure is missing from `after`, if there is one."""
    needed = {
        line: (*fact.identity, *(fact.message if with_messages else ()))
        for line, fact in facts_in(before, but=set(after)).items()
    }
    if not needed:
        return None
    words = _words("\n".join(after))
    missing = {phrase for phrases in needed.values() for phrase in phrases}
    for length in set(map(len, missing)):
        missing.difference_update(zip(*(words[at:] for at in range(length)), strict=False))
    return next((line for line, phrases in needed.items() if not missing.isdisjoint(phrases)), None)


def without_long_patches(lines: list[str]) -> list[str]:
    """Return `lines` without the hunks of a diff that is too long to be shown whole.

    What looks like a failure there is a file's text, and must not keep the diff from being cut.
    """
    if sum(map(len, lines)) <= TYPICAL.success_chars or "+++ " not in "".join(lines):
        return lines
    kept, in_patch, old, new = [], False, 0, 0
    for line in lines:
        # After a diff that `head` cut short, a failed Go test would pass for a removed line.
        sign = "F" if line.startswith("--- FAIL") else line[:1] or " "
        if (sign in " -" and old) or (sign in " +" and new):
            old, new = max(old - (sign != "+"), 0), max(new - (sign != "-"), 0)
            continue
        kept.append(line)
        if sign != "\\":
            in_patch = line.startswith("+++ ") or (in_patch and line.startswith("@@ -"))
            old, new = _hunk_sizes(line) if in_patch else (0, 0)
    return kept


def _hunk_sizes(header: str) -> tuple[int, int]:
    sizes = [side.partition(",")[2] or "1" for side in header[:80].split(" ")[1:3]]
    is_header = header.startswith("@@") and len(sizes) == 2 and all(map(str.isdecimal, sizes))
    return (int(sizes[0]), int(sizes[1])) if is_header else (0, 0)


def _fact_of(line: str) -> Fact | None:
    if ids := markers.ids_in(line):
        return Fact(_apart(ids), kind=None)
    found = failures.match(line)
    if not found or found[0].kind not in _GUARDED or not (parts := found[1].groupdict()):
        return None
    import re

    kind = found[0].kind
    if kind == Kind.CI and (quoted := _fact_of(parts["message"])):
        return Fact(quoted.identity, quoted.message, kind)
    identity, message = _location(parts), _message(parts.get("message", ""))
    if name := parts.get("test") or parts.get("family"):
        name = re.sub(_DURATION, "", name)
        # The cases of one test may be counted rather than named, when none has changed.
        case = re.search(_CASE, name) if "family" in parts or "::" in name else None
        at = case.start() if case else len(name)
        identity += _apart(_words(name[:at]))
        message += _apart(_words(name[at:]))
    if "counts" in parts:
        identity += _apart(word for count in re.findall(_COUNT, parts["counts"]) for word in count)
    if "words" in parts:
        message += _apart(filter(str.isalpha, re.sub(_DECORATION, " ", parts["words"]).split()))
    return Fact(identity, message, kind)


def _facts_across(lines: Sequence[str]) -> Iterator[tuple[str, Fact]]:
    """Find lines that only a neighbour makes part of an error, such as `--> a.rs:1:2`."""
    import re

    above = ""
    for line in lines:
        start = line.lstrip()[:4]
        if start[:1].isdigit() and (row := re.match(_ESLINT_ROW, line)):
            if row["fails"] and above[:1].strip():
                yield above, Fact(_apart(_words(above.replace("\\", "/").rpartition("/")[2])))
                above = ""
            continue
        is_arrow = start == "--> " and re.match(_ABOVE_AN_ARROW, above)
        if is_arrow and (place := re.search(f"{failures.PLACE}:?$", line)):
            yield line, Fact(_location(place.groupdict()))
            yield above, _fact_of(above) or Fact([], _message(above))
        above = line


def _words(text: str) -> list[str]:
    import re

    return re.findall(r"\w+", text)


def _apart(words: Iterable[str]) -> list[tuple[str, ...]]:
    return [(word,) for word in words]


def _location(parts: dict[str, str]) -> list[tuple[str, ...]]:
    position = tuple(filter(None, (parts.get("line"), parts.get("column"))))
    return [*_apart(_words(parts.get("file", ""))), *([position] if position else [])]


def _message(text: str) -> list[tuple[str, ...]]:
    import re

    parts = re.split(_DECORATION, text)
    opening = tuple(_words(parts[0])[:_OPENING_WORDS])
    return [*_apart(_words(" ".join(parts))), *([opening] if opening else [])]
