"""The shapes of the crew's replies. Sending one back costs a request, so decoration is forgiven."""

import os
import re

_MAX_LINE = {"investigator": 160, "builder": 200, "reviewer": 400}  # characters after the place
_SHAPES = {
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
_NOTHING = {"investigator": "no-match.", "reviewer": "no-findings."}
_STOPS = ("too-big.", "needs-confirm.", "ambiguous.", "regressed.")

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


def complaint(role: str, reply: str, cwd: str) -> str:
    """How to correct `reply`, or "" if it is within the role's grammar."""
    lines, warned = _without_warnings(role, reply, cwd)
    if (warned and not lines) or _fits(role, lines, cwd):
        return ""
    return (
        f"Send the same findings again, with no more tool calls, as nothing but {_SHAPES[role]} "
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
        if _is_row(role, line, cwd) or line.lower().startswith(("verified:", *_STOPS)):
            lines.append(line)
        elif _WARNING.search(line):
            warned = in_warning = True
        elif line and not in_warning:
            lines.append(line)
    return lines, warned


def _fits(role: str, lines: list[str], cwd: str) -> bool:
    if not lines:
        return False
    *rows, last = lines
    if not all(_is_row(role, row, cwd) for row in rows):
        return False
    closing = last.lower() if len(last) <= 2 * _MAX_LINE[role] else ""
    if role == "builder":
        return closing.startswith(_STOPS) or (bool(rows) and closing.startswith("verified:"))
    return _is_row(role, last, cwd) or (not rows and closing.startswith(_NOTHING[role]))


def _is_row(role: str, line: str, cwd: str) -> bool:
    row = _ROW.fullmatch(line)
    if not row or len(row["rest"]) > _MAX_LINE[role]:
        return False
    # Only the disk can tell a path with spaces from a sentence that ends in a path.
    if " " in row["path"] and not os.path.exists(os.path.join(cwd, row["path"])):
        return False
    return role != "reviewer" or bool(_FINDING.match(row["rest"]))
