"""Enforces which tools our three subagents (the crew) may use, and the format of their replies.

Rejecting a reply costs a request, so bullets, bold text and code fences are tolerated.
"""

import os
import re

from cavefilter.model.agent import Event
from cavefilter.model.tool import EDIT, SHELL, WRITE
from cavefilter.prose.session import Session, is_twin
from cavefilter.shell.launchers import word_set
from cavefilter.shell.lexer import Part, lex

_MAX_FILES = 2

_READ_ONLY_PROGRAMS = word_set("cat cd diff echo find grep head ls nl pwd rg tail wc")
_READ_ONLY_GIT_COMMANDS = word_set(
    "blame diff grep log ls-files ls-tree merge-base rev-list rev-parse show status"
)
_HARMLESS_REDIRECTS = {"2>&1", "2>/dev/null"}
_HARMLESS_SYNTAX = {"a pipe", "a backslash outside quotes"}
# Braces could build any word.
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)")
# The options with which these programs write a file or start a program. git accepts prefixes.
_SIDE_EFFECT_OPTION = re.compile(
    r"-(?:delete|exec|ok|fprint|fls)|--(?:ou|op|pre(?:=|$)|hostname-bin)|-\w*O"
)

_MAX_LINE = {"investigator": 160, "builder": 200, "reviewer": 400}  # after `path:line`
_REPLY_FORMATS = {
    "investigator": "rows of path:line `symbol` short note, or one line starting `no-match.`",
    "builder": (
        "a `path:first-last what changed` line for each change, then one line starting with "
        "`verified:`, `too-big.`, `needs-confirm.`, `ambiguous.` or `regressed.`"
    ),
    "reviewer": (
        "lines of `path:line bug|risk|nit|question: problem. Fix: remedy.`, "
        "or one line starting `no-findings.`"
    ),
}
_EMPTY_REPLIES = {"investigator": "no-match.", "reviewer": "no-findings."}
_STOP_WORDS = ("too-big.", "needs-confirm.", "ambiguous.", "regressed.")

_BULLET = re.compile(r"(?:[-*•]|\d{1,3}[.)]) +")
_ROW = re.compile(r"(?P<path>.{1,400}?):\d+(?:[-–,:]\d+)*[\s:,|—–-]+(?P<rest>\S.*)")
_FINDING = re.compile(r"\W*(?:question\b\W*\w|(?:bug|risk|nit)\b.*\w.*\bfix\b\W*\w)", re.I)
# Losing a warning is worse than passing a wordy paragraph, so an unlabelled one counts too.
_WARNING = re.compile(
    r"^\W*(?:warning|danger|caution)\b"
    r"|(?<![\w/.])(?:security(?![\w/]|\.\w)|vulnerab|(?:sql|command|shell) injection|attacker"
    r"|irreversibl|cannot be undone)",
    re.I,
)


def refusal(role: str, event: Event, session: Session) -> str:
    """Why this tool call is denied, or "" to leave it to the client's own permissions."""
    tool = event.tool
    if tool.kind == SHELL:
        return _shell_refusal(role, tool.command)
    if tool.kind not in (EDIT, WRITE):
        return ""
    if role != "builder":
        return f"The {role} is read-only. Report what should change instead."
    path = os.path.realpath(os.path.join(event.cwd, os.path.expanduser(tool.path)))
    if not tool.path or (tool.kind == EDIT and not os.path.exists(path)):
        return ""  # the edit will fail, and a mistyped path should not use up a file
    with session as state:
        files = state.setdefault("files", [])
        if any(_same_file(path, known) for known in files):
            return ""
        if len(files) < _MAX_FILES:
            files.append(path)
            return ""
    return (
        "The builder changes at most two files, and this is a third. Stop editing. Reply with "
        "receipts for what you changed, then `too-big.` and the files that remain."
    )


def reply_correction(role: str, event: Event, session: Session) -> str:
    """Return what to tell a subagent whose reply has the wrong format, or "" to accept it."""
    if event.text is None:
        return ""
    reason = _format_correction(role, event.text, event.cwd)
    if not reason:
        return ""
    with session as state:
        return "" if is_twin(event, state) else reason


def _shell_refusal(role: str, command: str) -> str:
    if role == "builder":
        return "The builder runs no commands. Use Read and Edit."
    if _only_reads(command):
        return ""
    return (
        f"The {role} is read-only, and this command is not known to be. Use Read, or plain git "
        "diff, log, show, status, blame or grep, or grep, rg, find, ls, cat, head, tail or wc."
    )


def _same_file(one: str, other: str) -> bool:
    try:
        return one == other or os.path.samefile(one, other)  # macOS ignores case
    except OSError:
        return False


def _only_reads(command: str) -> bool:
    """Whether the command is known to be read-only. The client's permissions still apply."""
    script = lex(command)
    return _HARMLESS_SYNTAX.issuperset(script.obstacles) and all(
        map(_is_read_only_part, script.parts)
    )


def _is_read_only_part(part: Part) -> bool:
    if part.assignments or not _HARMLESS_REDIRECTS.issuperset(part.redirects):
        return False
    if any(
        _SIDE_EFFECT_OPTION.match(w.text) or (w.has_pattern and _BRACES.search(w.text))
        for w in part.words
    ):
        return False
    program, *rest = part.argv
    if program.rpartition("/")[2] == "cavefilter":
        # Markers name `recall` and `--no-compact`, and the reviewer must be able to follow them.
        program, *rest = [word for word in rest if word not in ("--no-compact", "--")] or [""]
        if program == "recall":
            return True
    if program != "git":
        return program in _READ_ONLY_PROGRAMS
    while rest[:1] in (["--no-pager"], ["-C"]):
        rest = rest[2 if rest[0] == "-C" else 1 :]
    return bool(rest) and rest[0] in _READ_ONLY_GIT_COMMANDS


def _format_correction(role: str, reply: str, cwd: str) -> str:
    """Return how to correct `reply`, or "" if it has the role's format."""
    lines, warned = _without_warnings(role, reply, cwd)
    if (warned and not lines) or _matches_format(role, lines, cwd):
        return ""
    return (
        "Send the same findings again, with no more tool calls, as nothing but "
        f"{_REPLY_FORMATS[role]} "
        "Keep any security warning in full sentences, in a paragraph starting `Security warning:`."
    )


def _without_warnings(role: str, reply: str, cwd: str) -> tuple[list[str], bool]:
    """The reply's lines without decoration and warnings, and whether there was a warning."""
    lines: list[str] = []
    warned = in_warning = False
    for raw in reply.splitlines():
        line = raw.strip()
        if line.startswith("```"):
            continue
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        line = line.replace("`", "").replace("**", "")
        if _is_row(role, line, cwd) or line.lower().startswith(("verified:", *_STOP_WORDS)):
            lines.append(line)
        elif _WARNING.search(line):
            warned = in_warning = True
        elif line and not in_warning:
            lines.append(line)
    return lines, warned


def _matches_format(role: str, lines: list[str], cwd: str) -> bool:
    if not lines:
        return False
    *rows, last = lines
    if not all(_is_row(role, row, cwd) for row in rows):
        return False
    closing = last.lower() if len(last) <= 2 * _MAX_LINE[role] else ""
    if role == "builder":
        return closing.startswith(_STOP_WORDS) or (bool(rows) and closing.startswith("verified:"))
    return _is_row(role, last, cwd) or (not rows and closing.startswith(_EMPTY_REPLIES[role]))


def _is_row(role: str, line: str, cwd: str) -> bool:
    """Whether this is a `path:line text` line, as the role's format asks for."""
    row = _ROW.fullmatch(line)
    if not row or len(row["rest"]) > _MAX_LINE[role]:
        return False
    # Only the disk can tell a path with spaces from a sentence that ends in a path.
    if " " in row["path"] and not os.path.exists(os.path.join(cwd, row["path"])):
        return False
    return role != "reviewer" or bool(_FINDING.match(row["rest"]))
