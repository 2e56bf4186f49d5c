"""Shows comments as a person reads them on GitHub, without markup, badges or bots' boilerplate.

    <!-- review start --><summary>Walkthrough</summary>   ->   Walkthrough

Code, fenced or in backticks, is never changed.
"""

import re

from cavefilter.filters.base import counted, left_out
from cavefilter.filters.failures import mentions_failure

_QUOTE = re.compile(r"(?>> ?)*+")
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)(.*)")
_CODE = re.compile(r"((?<!`)`++[^`]*+`++)")
_COMMENT = re.compile(r"<!--((?>[^<-]++|(?!-->|<!--).)*+)-->")
# Comments by which a bot finds its own text again.
_BOOKMARK = re.compile(
    r"(?i)\s*+(?:/?[\w:.-]++(?: (?:start|end))?|[\w ]{1,30} (?:start|end)|\w+_ID: \S+"
    r"|\{\"checkboxId.*|.{0,20}auto-generated (?:comment|reply).*)\s*+"
)
_LAYOUT = re.compile(
    r"</?(?:details|summary|blockquote|picture|source|sub|sup|div|p|span|a|em|strong|b|ul|h\d)"
    r"(?: [^<>]*+)?>"
)
# Without these, `10<sup>3</sup>` would read 103, and two blocks would make one word.
_POWER = re.compile(r"(?<=\w)<sup>")
_GAP = re.compile(
    r"&nbsp;|(?<=\w)(?=</?(?:summary|details|blockquote|div|p|h\d)>(?><[^<>]*+>){0,4}\w)"
)
_FOLDING = re.compile(r"</?(?:details|summary)(?: open)?>")
_BOT_SIGN = re.compile(
    r"<!-- (?:This is an auto-generated|[A-Z_]{6,}+ (?:START )?-->|BUGBOT)|</summary><blockquote>"
    r"|<summary>.{0,4}(?:Prompt for|Dependabot commands)"
)
_BUTTON = re.compile(
    r"<a [^<>]*+>\s*+(?><picture>|<source [^<>]*+>)*+<img [^<>]*+>(?:</picture>)?\s*+</a>"
)
_LABEL = re.compile(r' alt="([^"]*+)"')
_BADGE = re.compile(
    r"\[!\[([^\[\]]*+)\]\([^()\s]*+\)\]\([^()\s]*+\)"
    r"|!\[([^\[\]]*+)\]\((?=[^()\s]*?(?:badge|shields\.io))[^()\s]*+\)"
)
_ANCHOR = re.compile(r'<a href="([^"<>]*+)"[^<>]*+>((?>[^<>]|</?code>)*+)</a>')
_SUMMARY = re.compile(r"<summary>(.*?)</summary>")
# Folded sections in which a bot talks about itself, or says a finding over again.
_ASIDE = re.compile(
    r"(?i)\W*+(?:prompt (?:for|to fix with) AI(?: agents?)?|run configuration"
    r"|(?:recent )?review (?:info|details)|autofix|finishing touches|share|tips|analysis chain"
    r"|learnings (?:used|added)|context used|additional context used|about codex in github"
    r"|dependabot commands and options|files selected for processing|committable suggestion)"
    r"(?: \(\w+\))?\W*+"
)
_PLACE = re.compile(r"In `?@?([^\s`]++)`? (?:around|at) (lines? \d++(?: ?(?:-|to) ?\d++)?)")
_RESTATED_KINDS = ("Outside diff", "Nitpick", "Duplicate")
_ADVERT = re.compile(
    r"\W*+(?:Comment `@[\w-]+ (?:help|review)`|Thanks for using \[|Configure \[here\]"
    r"|Tip: Customize your code reviews|<a href=\"(?=[^\"]*copilot)[^<>]*+>Add Copilot)"
)
_SIGNATURE = re.compile(
    r"(?:Reviewed|Written) by \[([\w ]++)\]\(\S+\) for commit (\w{7})\w*+\."
    r".{0,80}Configure \[here\]\(\S+\)\."
)
_TABLE_RULE = re.compile(r"\|(?> *+:?-++:? *+\|)++")
_PADDING = re.compile(r"(?<=\|) {2,}+|(?<! ) {2,}+(?=\|)")
_SHORTEST_REPEAT = 100
_LONGEST_LINE = 20_000


class Cleaner:
    """Remembers paragraphs from one comment to the next."""

    def __init__(self, may_cut: bool) -> None:
        self._may_cut = may_cut
        # The last paragraph with each opening: only that can be meant by "as above".
        self._seen: dict[str, str] = {}
        self._hidden = 0
        self._reworded = False
        self._layout = _LAYOUT
        # Of the comment in hand: where each folded section ends, and the kinds of finding it has.
        self._section_ends: dict[int, int] = {}
        self._kinds: set[str] = set()
        self.cut = False

    def notes(self) -> list[str]:
        gone = [counted(self._hidden, "HTML comment")] * bool(self._hidden)
        gone += ["markup"] * self._reworded
        return [left_out(" and ".join(gone))] if gone else []

    def cleaned(self, lines: list[str]) -> list[str]:
        """A person's text is left as it is unless there is a way back: it may be edited next."""
        by_bot = any(_BOT_SIGN.search(line) for line in lines)
        if not (by_bot or self._may_cut):
            return lines
        self._layout = _LAYOUT if by_bot else _FOLDING
        kept: list[str] = []
        code = _fenced(lines)
        self._section_ends, self._kinds = _section_ends(lines, code), set()
        at = 0
        after_removal = False
        while at < len(lines):
            start, line = at, lines[at]
            if "<summary>" in line:
                self._kinds.update(kind for kind in _RESTATED_KINDS if kind in line)
            if code[at] or len(line) > _LONGEST_LINE:
                end = self._restated_end(lines, code, at)
                kept.append(
                    left_out(f"{end - at} lines that restate the above") if end > at else line
                )
                at, after_removal = max(end, at + 1), False
                continue
            at, line = self._next(lines, at)
            is_blank = not line.strip("> ")
            after_removal = is_blank and (after_removal or line != lines[start])
            if not after_removal or (kept and kept[-1].strip("> ")):
                kept.append(line)
        if not by_bot and kept != lines:
            self.cut = self._reworded = True
        return kept

    def _next(self, lines: list[str], at: int) -> tuple[int, str]:
        """Where to go on, and what stands for the lines before that."""
        line = lines[at]
        text = _unquoted(line)
        quote = line[: len(line) - len(text)]
        end = self._section_ends.get(at) if text.startswith("<details") else None
        if self._may_cut and end and (marker := _aside(lines, at, end)):
            self.cut = True
            return end, quote + marker
        if text.startswith("<!--") and "-->" not in text:
            later = range(at + 1, min(at + 200, len(lines)))
            end = next((n for n in later if "-->" in lines[n] or "<!--" in lines[n]), at)
            # A review bot says in such a comment which lines it means.
            if (
                end > at
                and self._may_cut
                and lines[end].endswith("-->")
                and "LOCATIONS" not in text
            ):
                self._hidden, self.cut = self._hidden + 1, True
                return end + 1, ""
        if text in ("<!-- LOCATIONS START", "LOCATIONS END -->") or _ADVERT.match(
            _LAYOUT.sub("", text)
        ):
            return at + 1, ""
        # Four spaces start a block of code, and a diff's lines are code too.
        if text.startswith(("    ", "\t", "+")):
            return at + 1, line
        parts = _CODE.split(text)
        parts[::2] = map(self._without_markup, parts[::2])
        text = "".join(parts)
        if text.startswith("|"):
            rule = "|" + "-|" * (text.count("|") - 1)
            text = rule if _TABLE_RULE.fullmatch(text) else _PADDING.sub(" ", text)
        return at + 1, quote + self._unless_repeated(text)

    def _without_markup(self, text: str) -> str:
        if "<" in text or "&" in text:
            text = _COMMENT.sub(self._comment, text)
            text = _ANCHOR.sub(r"[\2](\1)", _BUTTON.sub(_button, text))
            text = _POWER.sub("^", text) if self._layout is _LAYOUT else text
            text = self._layout.sub("", _GAP.sub(" ", text))
        text = _SIGNATURE.sub(r"\1, for commit \2.", text)
        return _BADGE.sub(_badge, text) if "![" in text else text

    def _comment(self, comment: re.Match[str]) -> str:
        if len(comment[1]) < 150 and _BOOKMARK.fullmatch(comment[1]):
            return ""
        if not self._may_cut:
            return comment[0]
        self._hidden, self.cut = self._hidden + 1, True
        return ""

    def _unless_repeated(self, text: str) -> str:
        if len(text) < _SHORTEST_REPEAT or text.startswith("|"):
            return text
        opening = " ".join(text[:50].split(" ")[:-1])
        if opening and self._seen.get(opening) == text:
            return f"{opening} [… as above]"
        self._seen[opening] = text
        return text

    def _restated_end(self, lines: list[str], code: list[bool], at: int) -> int:
        """The end of the part of a bot's closing prompt that says earlier findings again."""
        if not self._may_cut or lines[at] not in (f"{kind} comments:" for kind in self._kinds):
            return at
        end = at + 1
        while end < len(lines) and code[end] and not lines[end].startswith(("```", "---")):
            end += 1
        self.cut = True
        return end


def _button(button: re.Match[str]) -> str:
    label = _LABEL.search(button[0])
    return label[1] if label and mentions_failure(label[1]) else ""


def _badge(badge: re.Match[str]) -> str:
    """A badge may give its verdict only in its address."""
    label = badge[1] or badge[2] or ""
    image = badge[0].partition(")")[0]
    return badge[0] if mentions_failure(image) and not mentions_failure(label) else label


def _unquoted(line: str) -> str:
    quote = _QUOTE.match(line)
    return line[quote.end() :] if quote else line


def _fenced(lines: list[str]) -> list[bool]:
    flags = []
    opener = ""
    for at, line in enumerate(lines):
        text = _unquoted(line)
        fence = _FENCE.match(text)
        flags.append(bool(opener or fence))
        if fence and not opener and "`" not in fence[2]:
            opener = fence[1]
        elif fence and fence[1].startswith(opener) and not fence[2].strip():
            opener = ""
        # A diff from `gh pr diff` or a `patch` field has no fence.
        elif not opener and text.startswith("@@ -"):
            return flags[:-1] + [True] * (len(lines) - at)
    return flags


def _section_ends(lines: list[str], code: list[bool]) -> dict[int, int]:
    """For each line that opens a folded section, the line after the one that closes it."""
    ends = {}
    opened: list[int] = []
    for at, line in enumerate(lines):
        if "details" in line and not code[at]:
            opened += [at] * line.count("<details")
            for _ in range(min(line.count("</details>"), len(opened))):
                ends[opened.pop()] = at + 1
    return ends


def _aside(lines: list[str], start: int, end: int) -> str | None:
    """The marker for a folded section, if it is one to leave out."""
    summary = _SUMMARY.search(" ".join(lines[start : start + 2])[:300])
    title = _LAYOUT.sub("", summary[1]).strip() if summary else ""
    if not _ASIDE.fullmatch(title):
        return None
    # A suggestion repeats the diff before it, but only if there is one.
    if "suggestion" in title and not any(
        "```diff" in line for line in lines[max(start - 80, 0) : start]
    ):
        return None
    place = _PLACE.search(" ".join(map(_unquoted, lines[start : end - 1])))
    about = f" on {place[1]} {place[2]}" if place else ""
    name = re.sub(r"^\W+", "", title.replace("ℹ", ""))
    return left_out(f'{end - start} lines of "{name}"{about}')
