"""The rule-based engine. It drops or replaces whole words within a line, and never moves one."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from cavefilter.prose.compress import phrases
from cavefilter.prose.compress.language import english_blocks
from cavefilter.prose.compress.markdown import LINE_END, Document
from cavefilter.prose.compress.masks import Masked

_MAX_PASSES = 20
_CONTEXT = 80  # characters on either side of a match that a rule may look at

# List markers and indentation.
_PREFIX = re.compile(r"(?>[ \t]|[-*+](?=[ \t])|\d{1,9}[.)](?=[ \t]))*+")
_UNFENCED_CODE = re.compile(
    r"^(?:echo|printf|git|grep|sudo) |[{};]\s*$|^[a-z].*\bin [a-z]:$| [-+*<>] [a-z]\b"
)
# An error message may be matched or searched for, so it stays as it is, to the end of the line.
_ERROR_TEXT = re.compile(r"(?:error|exception|\bfatal|\bpanic|\bmessage)(?: is)?\**:\** ", re.I)
_ORDERING = re.compile(phrases.ORDERING, re.I)
_ABOUT_WORDS = re.compile(phrases.ABOUT_WORDS, re.I)
_SENTENCE_START = re.compile(r"(?:^|[.!?:|⟧—–-][*_)]* +|\|)[*_(]*$")
_PREVIOUS_WORD = re.compile(r"([\w'’]+)[*_]* [*_]*$")
_NEXT_WORD = re.compile(r"[*_]{0,3}([^\W_][\w'’-]*|⟦\d+⟧)")


def _phrase(*choices: str, then: str = r" (?=\S)") -> re.Pattern[str]:
    """Matches a phrase that starts a word, also just inside a bracket or emphasis."""
    openings = ("", r"\(", r"\*", r"\*\*")
    start = "|".join(rf"(?<=[\s|]{opening})|(?<=^{opening})" for opening in openings)
    return re.compile(rf"\b(?:{start})({'|'.join(choices)}){then}", re.I | re.A)


_OPENER = _phrase(*phrases.OPENERS)
_FILLER = _phrase(*phrases.FILLER)
_ARTICLE = _phrase("the", "an?", then=r"(?: (?=\S)|(?<=\w the)$|(?<=\w an)$|(?<=\w a)$)")
_WORDY = _phrase(*sorted(phrases.WORDY, key=len, reverse=True), then=r"(?= \S|[.,;:]?$|[.,;:] )")
_POLITE = f"(?:{'|'.join(phrases.PLEASANTRIES)})[.!]"
_PLEASANTRY = re.compile(
    rf"(?<=[.!?]) {_POLITE}(?= |$)|^(?=(?-i:[A-Z])){_POLITE} (?=[a-z])|, please(?=[.!?](?: |$))",
    re.I,
)


@dataclass(frozen=True)
class _Around:
    """The neighbouring lines of a hard-wrapped paragraph, where a sentence may begin or go on."""

    masked: Masked
    above: str
    below: str


class _Place:
    """A match, and the words around it."""

    def __init__(self, match: re.Match[str], around: _Around) -> None:
        self.found = match[1]
        self.opens_line = match.start() == 0
        before = around.above + match.string[max(0, match.start() - _CONTEXT) : match.start()]
        self.before = before[-_CONTEXT:]
        self.opens_sentence = bool(_SENTENCE_START.search(self.before))
        previous = _PREVIOUS_WORD.search(self.before)
        self.previous = previous[1].lower() if previous else ""
        self.negated = self.previous in phrases.NEGATIONS or self.previous.endswith(("n't", "n’t"))
        after = match.string[match.end() : match.end() + _CONTEXT] or around.below
        following = _NEXT_WORD.match(after.removeprefix(" "))
        self.next = around.masked.reveal(following[1]) if following else ""

    def is_plain(self) -> bool:
        """Capitals in mid-sentence make a name ("The Hague", "plan A") or stress ("THE")."""
        capitalised = self.opens_sentence and self.found == self.found.capitalize()
        return self.found.islower() or capitalised

    def opens_clearly(self) -> bool:
        """After a colon or a mark, only a capital shows that a sentence starts."""
        return self.opens_sentence and (self.found[0].isupper() or self.opens_line)

    def can_drop(self) -> bool:
        if not self.next or not self.is_plain():
            return False
        # A line that came to start with "1." or "<div>" would be another kind of block.
        return not self.opens_line or bool(re.match(r"[^\W\d_]|`[^`]", self.next))


def shorten(masked: Masked) -> str:
    """The masked text, shortened. It keeps its lines, so that edits can be traced to them."""
    lines = masked.text.split("\n")
    blocks = _prose_blocks(masked)
    for _ in range(_MAX_PASSES):  # until nothing changes, so that a second run finds nothing
        before = list(lines)
        texts = [" ".join(lines[number] for number in block) for block in blocks]
        for block, is_english in zip(blocks, english_blocks(texts), strict=True):
            for number in block if is_english else ():
                above = lines[number - 1][-_CONTEXT:] + " " if number - 1 in block else ""
                below = lines[number + 1].lstrip(" \t") if number + 1 in block else ""
                lines[number] = _shorten_line(lines[number], _Around(masked, above, below))
        if lines == before:
            break
    return "\n".join(lines)


def _prose_blocks(masked: Masked) -> list[range]:
    """The masked text's line numbers for each paragraph and table row that is not a quotation."""
    line_of: list[int] = []
    for number, line in enumerate(masked.text.split("\n")):
        line_of += [number] * len(LINE_END.split(masked.reveal(line)))
    document = Document(masked.restore(masked.text))
    quoted = {number for lines in document.blocks("blockquote") for number in lines}
    blocks = (lines for lines in document.blocks("paragraph", "tr") if lines[0] not in quoted)
    return [range(line_of[lines[0]], line_of[lines[-1]] + 1) for lines in blocks]


def _shorten_line(line: str, around: _Around) -> str:
    prefix = _PREFIX.match(line)
    start = prefix.end() if prefix else 0
    error = _ERROR_TEXT.search(line, start)
    end = error.end() if error else len(line)
    if _UNFENCED_CODE.search(line[start:]) or around.masked.reveal(line[start:]).startswith("$ "):
        return line
    text = line[start:end]
    if not _ABOUT_WORDS.search(around.above + text):
        text = _PLEASANTRY.sub("", text)
        text = _drop(_OPENER, _is_opener, text, around)
        text = _WORDY.sub(lambda match: _plainer(_Place(match, around)), text)
        text = _drop(_FILLER, _is_filler, text, around)
    text = _drop(_ARTICLE, _is_article, text, around)
    return line[:start] + text + line[end:]


def _drop(
    pattern: re.Pattern[str], applies: Callable[[_Place], bool], text: str, around: _Around
) -> str:
    parts: list[str] = []
    position = 0
    for match in pattern.finditer(text):
        place = _Place(match, around)
        # Of two neighbours only one goes in a pass, as each was judged with the other in place.
        if (parts and match.start() <= position) or not (place.can_drop() and applies(place)):
            continue
        ends_line = not match[0].endswith(" ")  # then the space before it goes instead
        parts.append(text[position : match.start() - ends_line])
        position = match.end()
        is_common = place.next in phrases.COMMON_WORDS and text.startswith(place.next, position)
        if place.found[0].isupper() and is_common:
            parts.append(text[position].upper())
            position += 1
    return "".join([*parts, text[position:]])


def _is_opener(place: _Place) -> bool:
    return place.opens_clearly() and place.next != "not"


def _is_filler(place: _Place) -> bool:
    if place.found.lower() in phrases.MANNER and not place.opens_clearly():
        return place.previous in phrases.BEFORE_A_VERB
    is_content = place.previous in phrases.FILLER_NOT_AFTER or place.next in ("and", "or")
    return not place.negated and not is_content


def _is_article(place: _Place) -> bool:
    if place.next.lower() in phrases.ARTICLE_NOT_BEFORE or len(place.next) == 1:
        return False
    if place.opens_sentence and place.next in phrases.COMMON_WORDS:
        return False  # "The commit message..." would come to read as an order
    if place.previous in ("word", "article") or place.previous[-1:].isdigit():
        return False
    if place.found.lower() == "the":
        return True
    is_label = place.found == "A" and not place.next.islower()
    is_amount = place.next[0].isdigit() or place.next in phrases.UNITS
    return not (is_label or is_amount or place.previous in phrases.INDEFINITE_NOT_AFTER)


def _plainer(place: _Place) -> str:
    key = place.found.lower()
    if (
        not place.is_plain()
        # Alone, as in a list or a table, a phrase is being named and not used.
        or not (place.previous or place.next)
        or place.next == "not"
        or (key.startswith(phrases.WORDY_OPENERS) and not place.opens_clearly())
        or (key == "in order to" and _ORDERING.search(place.before))
        or place.next.lower() in phrases.WORDY_NOT_BEFORE.get(key, ())
        or place.previous in phrases.WORDY_NOT_AFTER.get(key, ())
    ):
        return place.found
    plain = phrases.WORDY[key]
    return plain.capitalize() if place.found[0].isupper() else plain
