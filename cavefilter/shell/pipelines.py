"""The pipelines that print in any shell text, as a hint. Nothing is run or rewritten from it.

`cd a && cat b | head -3 > c` has two: `cd a`, and `cat b` with `head -3`, which is redirected.
"""

from __future__ import annotations

from cavefilter.shell.launchers import is_well_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.shell.lexer import Part

_NOT_COMMANDS = ("for", "case", "function")
_TO_A_FILE = (">", ">>", ">|", "1>", "1>>", "&>", "&>>")
_MOST_RESTARTS = 8


class Stage:
    """One command of a pipeline."""

    __slots__ = ("redirected", "words")

    def __init__(self, words: list[str], redirected: bool = False, is_guess: bool = False) -> None:
        """With `is_guess`, the words may be mere text, so an unknown program is called `?`."""
        is_doubtful = is_guess and not is_well_known(words[0])
        self.words = ["?", *words[1:]] if is_doubtful else words
        # Its standard output goes to a file.
        self.redirected = redirected


def pipelines(text: str) -> list[list[Stage]]:
    from cavefilter.shell.lexer import lex

    found: list[list[Stage]] = []
    is_guess = False
    for _ in range(_MOST_RESTARTS):
        script, end = lex(text), 0
        for part in script.parts:
            # The patterns of a `case` look like commands.
            is_guess |= part.words[0].text == "case"
            if part.is_substituted or part.words[0].text in _NOT_COMMANDS:
                continue
            if end and text[end : part.start].strip(" \t\n\\(") in ("|", "|&"):
                found[-1].append(_stage(part, is_guess))
            else:
                found.append([_stage(part, is_guess)])
            end = part.end
        # A file may be viewed after syntax that the lexer refuses.
        rest = text[script.understood :]
        starts = [at for at in map(rest.find, ";\n&|") if at >= 0]
        if not starts:
            break
        text, is_guess = rest[min(starts) + 1 :], True
    return found


def _stage(part: Part, is_guess: bool) -> Stage:
    words = [word.text for word in (part.words if is_guess else (*part.assignments, *part.words))]
    redirected = False
    for operator, target in part.targets:
        if operator == "<":
            words.append(target.text)  # `cat < file` views the file too
        elif operator in _TO_A_FILE:
            redirected = not target.text.startswith("/dev/std")
    return Stage(words, redirected, is_guess)
