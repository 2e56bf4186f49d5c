"""What an agent needs from an output, matched whatever its layout, case and punctuation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

# A message and its line number may be this many lines apart, as in rustc's layout.
_NEARBY_LINES = 2


@dataclass(frozen=True)
class Fact:
    label: str
    is_in: Callable[[str], bool]


def says(*wordings: str) -> Fact:
    """The words of any one of `wordings`, in order."""
    return Fact(wordings[0], lambda text: any(_words(one) in _words(text) for one in wordings))


def exact(code: str) -> Fact:
    """Every character but white space: for code and for hashes."""
    return Fact(code.strip(), lambda text: _unspaced(code) in _unspaced(text))


def path(name: str) -> Fact:
    """Each part of a path, as folders may stand in headings."""
    parts = [says(part) for part in name.split("/") if part.strip(".")]
    return Fact(name, lambda text: all(part.is_in(text) for part in parts))


def count(number: int, stem: str) -> Fact:
    """`2 failed`, `fail 2`, `FAILURES (2)` or `2 tests failed`, within one line."""
    pattern = re.compile(rf" {number} (?:[a-z]+ )?{stem}| {stem}[a-z]* {number} ")
    return Fact(
        f"{number} {stem}",
        lambda text: any(pattern.search(_words(line)) for line in text.split("\n")),
    )


def together(*facts: Fact) -> Fact:
    """All of `facts` within a few lines, or in the headings that those are indented under."""

    def is_in(text: str) -> bool:
        return any(all(fact.is_in(passage) for fact in facts) for passage in _passages(text))

    return Fact(" ".join(fact.label for fact in facts), is_in)


def line(number: int | str) -> Fact:
    """`:7`, `(7,3)`, `line 7` or `L7`."""
    return says(str(number), f"L{number}")


def place(file: str, number: int) -> Fact:
    return together(says(file), line(number))


@lru_cache(maxsize=8)
def _passages(text: str) -> list[str]:
    lines = text.split("\n")
    headings: list[str] = []
    passages = []
    for at, first in enumerate(lines):
        headings = [heading for heading in headings if _indent(heading) < _indent(first)]
        passages.append("\n".join([*headings, *lines[at : at + _NEARBY_LINES + 1]]))
        headings.append(first)
    return passages


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


@lru_cache(maxsize=4096)
def _unspaced(text: str) -> str:
    return "".join(text.split())
