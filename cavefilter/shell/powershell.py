r"""Translates PowerShell text into the pipelines that a POSIX shell would have, as a hint.

`sl src; & 'C:\bin\git.exe' diff | select -First 9` gives `cd src`, and `git diff` with `cat`.
Text that is not understood counts as the view of a file, so its output stays exact.
"""

import re

from cavefilter.shell.launchers import Stage, is_well_known, program_name

_TOKEN = re.compile(
    r"""(?P<blank>[ \t\r]+ | `\r?\n | \#.*)
      | (?P<redirect>[1-6*]?>>?(?:&[12])?)
      | (?P<operator>&& | \|\| | [;\n|&] | [$@]?\( | @?\{ | [)}])
      | (?P<word>(?> '[^']*+' | "(?>[^"`]|`.)*+" | `. | [^\s'"`;|&(){}>] )++)
      | (?P<unknown>[\s\S])""",
    re.VERBOSE,
)
# .NET calls, `${C:\a.txt}`, here-strings, block comments, and ways to run text as code.
_NOT_UNDERSTOOD = re.compile(
    r"""\]::|\$\{|@['"]|<#|--%|\.Read|\b(?:iex|Invoke-Expression|New-Object)\b""", re.IGNORECASE
)
_VIEWER = re.compile(r"(?<![\w./-])(?:Get-Content|gc|type|cat)(?![\w./\\-])", re.IGNORECASE)
_GET_CONTENT_VALUES = ("-totalcount", "-head", "-first", "-tail", "-last", "-encoding")
# In a pipeline, these may pass a file's lines on as they are.
_CMDLET = re.compile(r"[a-z]+-(?:object|string|host|output|default)|select|where|foreach|[%?]")
_KEYWORDS = ("if", "elseif", "else", "try", "catch", "finally", "exit")
_ALIASES = {
    **dict.fromkeys(("set-location", "sl", "push-location", "pop-location"), "cd"),
    **dict.fromkeys(("write-output", "write-host", "write"), "echo"),
    **dict.fromkeys(("ls", "dir", "gci"), "get-childitem"),
}


def pipelines(text: str) -> list[list[Stage]]:
    view = [[Stage(["cat", "?"])]]
    if _NOT_UNDERSTOOD.search(text):
        return view
    found: list[list[Stage]] = [[]]
    words: list[str] = []
    is_redirected = is_target = is_nested = False
    for token in _TOKEN.finditer(f"{text}\n"):
        kind, source = token.lastgroup, token[0]
        if kind == "unknown":
            return view
        if kind == "redirect":
            is_target = "&" not in source
            is_redirected |= is_target and source[0] in "1*>"
        elif kind == "word":
            words += [] if is_target else [source.replace("'", "").replace('"', "")]
            is_target = False
        elif kind == "operator":
            if stage := _stage(words, is_redirected, is_nested, is_piped=bool(found[-1])):
                found[-1].append(stage)
            # A pipeline goes on after a line that ends with `|`.
            found += [[]] if source != "|" and (words or source != "\n") else []
            words, is_redirected = [], False
            is_nested |= source[-1] in "({"
    # A file's text may come out of a variable or a block, anywhere.
    if _VIEWER.search(text) and (is_nested or "$" in text):
        return view
    # Whatever follows Get-Content may print the file's lines.
    return [[s for s in stages if _views(s)] or stages for stages in found if stages]


def _stage(words: list[str], is_redirected: bool, is_nested: bool, is_piped: bool) -> Stage | None:
    # What a variable is given may be printed later.
    if words and words[0].startswith("$"):
        value = " ".join(words).partition("=")[2].split()
        words = value if value and is_well_known(value[0]) else []
    if not words or words[0].lower() in _KEYWORDS:
        return None
    program = program_name(words[0]).lower()
    if _VIEWER.fullmatch(program):
        return Stage(_as_viewer(words[1:]), is_redirected)
    if is_piped and _CMDLET.fullmatch(program):
        return Stage(["cat"], is_redirected)
    return Stage(
        [_ALIASES.get(program, words[0].lower()), *words[1:]], is_redirected, is_guess=is_nested
    )


def _as_viewer(arguments: list[str]) -> list[str]:
    """`-Path a,b -Tail 5` gives `head a b`. With no path, the files come from the pipeline."""
    lowered = [word.lower() for word in arguments]
    paths = [
        path
        for before, word in zip(["", *lowered], arguments, strict=False)
        if not word.startswith("-") and before not in _GET_CONTENT_VALUES
        for path in filter(None, word.split(","))
    ]
    is_range = any(word in _GET_CONTENT_VALUES[:-1] for word in lowered)
    return ["head" if is_range else "cat", *(paths or ["?"])]


def _views(stage: Stage) -> bool:
    return stage.words[0] in ("cat", "head") and len(stage.words) > 1
