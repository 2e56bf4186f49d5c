"""Checks that a shorter text still holds every failure. It knows nothing about the filters."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cavefilter.engine.failure_lines import Fact

# A line with none of these states no failure, so most outputs never load the patterns.
_SIGNS = (
    "error", "fail", "fatal", "panic", "critical", "exception", "passed", "not ok", "conflict",
    "rejected", "err!", "cavefilter recall", "✕", "✖", "×", "✘", "●",
)  # fmt: skip


def facts_in(lines: Iterable[str]) -> dict[str, Fact]:
    """The lines that state a failure or a verdict, each with what must survive of it."""
    suspects = [line for line in dict.fromkeys(lines) if _is_suspect(line)]
    if not suspects:
        return {}
    from cavefilter.engine.failure_lines import fact_of

    return {line: fact for line in suspects if (fact := fact_of(line))}


def lost_line(before: list[str], after: list[str], *, with_messages: bool = True) -> str | None:
    """A line of `before` whose failure is missing from `after`, if there is one."""
    kept = set(after)
    facts = facts_in(line for line in before if line not in kept)
    if not facts:
        return None
    from cavefilter.engine.failure_lines import words_of

    words = words_of("\n".join(after))
    vocabulary, prose = set(words), f" {' '.join(words)} "
    found: set[str] = set()
    for line, fact in facts.items():
        if not vocabulary.issuperset(fact.identity):
            return line
        if with_messages and not vocabulary.issuperset(fact.message):
            return line
        if with_messages and fact.phrase and fact.phrase not in found:
            if f" {fact.phrase} " not in prose:
                return line
            found.add(fact.phrase)
    return None


def _is_suspect(line: str) -> bool:
    lowered = line[:2000].lower()
    for sign in _SIGNS:
        if sign in lowered:
            return True
    return line.startswith(("E  ", "rspec "))
