"""`recall --earlier`: searches what a conversation held before its compactions. A hit reads:

Dec 25 17:28 result of `cat port` [cavefilter recall --item fd257398]
  staging port 48213
"""

import re
import time
from collections.abc import Iterable, Iterator

from cavefilter.base.estimate import tokens
from cavefilter.model.markers import recall_command
from cavefilter.model.past import AGENT, CALL, NOTE, RESULT, SUMMARY, USER, Dropped, Item
from cavefilter.model.tool import EDIT, READ, SEARCH, SHELL, WRITE, Tool
from cavefilter.shell.hints import hint_of_text

# In estimated tokens, not counting the line that names the next page.
_PAGE_TOKENS = 420
_LINES_SHOWN = 3
_LINE_CHARS, _SUBJECT_CHARS = 200, 70
_MOST_COUNTED = 100
# Roughly the size of a transcript's row without its text.
_ROW_CHARS = 1000
# Signs that a pattern was not meant as a Python regex: grep's `a\|b`, or pasted code.
_LIKELY_MISTAKE = re.compile(r"\\\||\w[(\[]|(?<!\\)\$[\w{(]|\+\+")
_VIEWERS = frozenset(
    {"awk", "bat", "cat", "grep", "head", "jq", "nl", "rg", "sed", "tail", "yq"}
    | {"git blame", "git diff", "git grep", "git show"}
)
_SPEAKERS = {USER: "user", AGENT: "agent", SUMMARY: "older summary", NOTE: "note from the client"}


def pages(items: Iterable[Item], pattern: re.Pattern[str]) -> Iterator[tuple[int, str] | None]:
    """Yield (page number, hit). A None after each megabyte lets the caller check the time."""
    page, used, searched, seen = 1, 0, 0, set()
    for item in items:
        lines = _excerpt(item.text.replace("\r\n", "\n"), pattern)
        megabytes, searched = divmod(searched + len(item.text) + _ROW_CHARS, 1 << 20)
        yield from [None] * megabytes
        if not lines or (item.tool and re.search(r"recall +--(earlier|item)", item.tool.command)):
            continue
        if (key := hash((_describe(item), item.text))) in seen:
            continue
        seen.add(key)
        hit = f"{heading(item)} [{item_command(item.id)}]\n{lines}"
        used += tokens(hit)
        if used > _PAGE_TOKENS and len(seen) > 1:
            page, used = page + 1, tokens(hit)
        yield page, hit


def closing_remark(items: Dropped, has_hits: bool, typed: str) -> str:
    """Return the last line of a finished search: why it found nothing, or what it lacked."""
    if items.is_whole and not items.was_compacted:
        return "this conversation has not been compacted, so nothing was dropped"
    remarks = [] if has_hits else ["nothing from before the last compaction matches"]
    if not has_hits and _LIKELY_MISTAKE.search(typed):
        remarks.append(
            r"in this Python regex, | means or, and a plain ( [ $ + ? needs a \ before it"
        )
    if not items.is_whole:
        remarks.append("the transcript lacks the conversation's start")
    return "; ".join(remarks)


def item_command(key: str) -> str:
    return recall_command(f"--item {key}")


def heading(item: Item) -> str:
    """Return an item's time and description, such as "Dec 25 17:28 result of `cat port`"."""
    return f"{time.strftime('%b %d %H:%M', time.localtime(item.time))} {_describe(item)}"


def _describe(item: Item) -> str:
    tool = item.tool
    if not tool:
        return _SPEAKERS.get(item.kind, "result")
    subject = " ".join((tool.command or tool.path).split())
    if len(subject) > _SUBJECT_CHARS:
        subject = (
            f"{subject[:_SUBJECT_CHARS]}…" if tool.command else f"…{subject[-_SUBJECT_CHARS:]}"
        )
    name = f"`{subject}`" if tool.kind == SHELL else f"{tool.name} {subject}".rstrip()
    if item.kind == CALL:
        what = "command" if tool.kind == SHELL else name
        is_old = tool.kind in (EDIT, WRITE)
    else:
        what = f"result of {name}" if item.kind == RESULT else name
        is_old = tool.kind in (READ, SEARCH, EDIT, WRITE) or _shows_files(tool)
    remarks = ["failed"] * bool(item.failed) + ["old content, may have changed"] * is_old
    return f"{what} ({'; '.join(remarks)})" if remarks else what


def _shows_files(tool: Tool) -> bool:
    printers = hint_of_text(tool.command, tool.is_powershell).printers
    return any(argv[0] in _VIEWERS or " ".join(argv[:2]) in _VIEWERS for argv in printers)


def _excerpt(text: str, pattern: re.Pattern[str]) -> str:
    """The first lines that match, and how many more do."""
    shown: list[str] = []
    at = count = 0
    while count < _MOST_COUNTED and at < len(text) and (match := pattern.search(text, at)):
        start = text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", max(match.start(), match.end() - 1))
        end = len(text) if end < 0 else end
        if count < _LINES_SHOWN:
            line = _around(text, start, match.start(), end)
            if not shown or tokens("\n".join([*shown, line])) < _PAGE_TOKENS // 3:
                shown.append(line)
        at, count = end + 1, count + 1
    if count > len(shown):
        more = f"{count - len(shown)}{'+' * (count == _MOST_COUNTED)}"
        shown.append(f"  (matching lines not shown: {more})")
    return "\n".join(shown)


def _around(text: str, start: int, at: int, end: int) -> str:
    """Return the part of the line text[start:end] around offset `at`, indented."""
    width = _LINE_CHARS if text[start : min(end, at + _LINE_CHARS)].isascii() else _LINE_CHARS // 2
    first = max(start, min(at - width // 4, end - width))
    last = min(end, first + width)
    line = text[first:last].strip().replace("\n", "\n  ")
    return f"  {'…' * (first > start)}{line}{'…' * (last < end)}"
