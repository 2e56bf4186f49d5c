"""Tells the text of a source file from a tool's report, since an edit may be anchored on it.

The engine keeps the files that it knows were viewed away from every filter. This covers the rest:
files that a script, or a program that we do not know, happened to print.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_ENDS = ("{", "}", ";", "(", "[", ",", "):", "=>", "\\", "*/", '"""', "/>")
_STARTS = (
    *("#", "//", "/*", "* ", "<", ">", "@", "+", "-", "`", '"', "'", ")", "]", "}", "$"),
    *("def ", "class ", "import ", "from ", "return", "func ", "fn ", "use ", "using ", "package "),
    *("const ", "let ", "var ", "if ", "for ", "while ", "export ", "include ", "require", "echo "),
    *("COPY ", "RUN ", "FROM ", "ADD ", "ENV ", "SELECT ", "INSERT ", "CREATE "),
)
_INSIDE = (" = ", " := ", "](", "`", "**", "();", " += ")
# A shorter document may as well be a literal in code.
SMALLEST_JSON = 200
_NEARBY = 4
_SURROUNDINGS = 40


def is_source(line: str) -> bool:
    """Whether the line reads like code, markup, configuration, a diff or a search hit."""
    text = line.strip()
    if not text.strip("-=+"):
        return False
    if text.startswith(_STARTS) or text.endswith(_ENDS) or any(part in text for part in _INSIDE):
        return True
    first = text.split(None, 1)[0]
    is_call = text.endswith(")") and "(" in first
    is_assignment = first == line and "=" in first and first.partition("=")[0].isidentifier()
    is_key = first.endswith(":") and first.islower() and first[:-1].replace("-", "").isidentifier()
    return is_call or is_assignment or is_key or _is_numbered(text, first)


def _is_numbered(text: str, first: str) -> bool:
    """As `cat -n` and `grep -n` print a line."""
    if text.partition("\t")[0].isdigit():
        return True
    head, _, rest = first.partition(":")
    number, colon, _ = rest.partition(":")
    if head.isdigit():
        return bool(rest or first != head) and not number.isdigit()
    return bool(colon) and number.isdigit() and not head[-1:].isdigit()


def protected(lines: Sequence[str]) -> list[bool]:
    """For each line, whether it is source or stands among source."""
    own = [is_source(line) for line in lines]
    flags = []
    in_block = False
    for at, line in enumerate(lines):
        if line.lstrip().startswith("```"):
            in_block = not in_block
        near = sum(own[max(at - _NEARBY, 0) : at + _NEARBY + 1])
        flags.append(own[at] or in_block or near >= 2)
    return flags


class Surroundings:
    """Tells whether lines seem to be part of a file, as an example in a README is."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        # Neighbouring questions are about much the same lines.
        self._is_source: dict[str, bool] = {}

    def are_source(self, start: int, end: int) -> bool:
        before = self._lines[max(start - _SURROUNDINGS, 0) : start]
        if any(line.lstrip().startswith("```") for line in before[-3:]):
            return True
        around = list(filter(str.strip, (*before, *self._lines[end : end + _SURROUNDINGS])))
        for line in set(around).difference(self._is_source):
            self._is_source[line] = is_source(line)
        source = sum(map(self._is_source.__getitem__, around))
        return source >= 4 and source * 3 >= len(around)
