"""Compares a shortened text with its original, passage by passage. It parses both afresh.

"Never push to main." and "Push to main." give "a negation was lost or added near line 1".
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

from cavefilter.base.estimate import tokens
from cavefilter.prose.compress.masks import Document, blanked, block_spans, inline_spans

_CONDITIONS = frozenset(
    ("if", "when", "while", "until", "before", "after", "during", "on", "in", "for", "with", "may")
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|\Z")

_CHATTER = (
    r"\b(?:(?:sure|certainly|of course|okay|absolutely)[,.!]"
    r"|(?:here(?:['’]s| is| are)|below is|i(?:['’]ve| have)?)\b.{0,200}?"
    r"\b(?:compress|shorten|shorter|condens|rewrit)"
    r"|(?:compressed|shortened) (?:version|file|text)|let me know|hope this"
    r"|i(?: can(?:no|['’])t|['’]m (?:sorry|unable))|as an ai)"
)
_BLOCK_NAMES = {"heading": "heading", "fence": "code block", "code_block": "code block"}
_MIN_STEMS = 5  # fewer words than this say too little about where a paragraph came from
_MIN_SHARED = 0.25

_NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNITS = {
    "ms": "ms|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
    "wk": "wks?|weeks?",
    "%": "%|percent",
}
_NUMBER = re.compile(
    rf"(?P<value>(?:(?<![\w-])[-−])?\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_NUMBER_WORDS)})\b)"
    rf"(?:[ -]?(?P<unit>{'|'.join(_UNITS.values())}|[kmgt]i?b)(?!\w))?",
    re.I,
)
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|none|nothing|nobody|nor|neither|cannot|without|avoid"
    r"|nicht|nichts|kein\w{0,2}|nie|niemals|ohne|pas|jamais|sans|aucune?|nunca|sin|não|sem|non"
    r"|mai|senza|niet|geen|nooit|inte|ikke|не|нет|никогда|без)\b|[不没無无勿别禁]|ない|ません|않",
    re.I,
)
_RESTRICTION = re.compile(r"\b(?:only|unless|except)\b", re.I)
# "You can simply not run it" leaves a choice, which "You can not run it" does not.
_OPTIONAL_NOT = re.compile(r"\b(?:can|could|may|might)\s+\w+\s+not\b", re.I)
_NAME = re.compile(r"\b[A-Za-z]\w*+(?>-\w++)*+(?:\+\+|#|\(\))?", re.A)
# camelCase, CAPITALS, utf8, kebab-case, C++, C# and calls(). Masks protect other names.
_NAME_SHAPE = re.compile(r".[-A-Z0-9+#(]")
_EMPHASIS_WORDS = frozenset(
    ["must", "it", "only", "before", "after", "or", "if", "every", "critical"]
)
_CLAUSE_END = re.compile(r"[.;!?](?:\s|$)|[。；]")
# Scripts without spaces are compared character by character.
_CONTENT = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{3,}")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the and for are you your that this with from have has was were will would should can
        please really just very basically actually simply make sure note important thanks thank
        there here into ever any all also about which when then than been being""",
    )
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+|[+#<>]")
_FILLER_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the an is are be do don you your that please really basically actually simply make sure
        note remember again ever also always to""",
    )
)


@dataclass(frozen=True)
class Passage:
    """Prose without its code and links, and the `literals` in it that must not change."""

    text: str
    literals: tuple[str, ...]

    @cached_property
    def _facts(self) -> tuple[object, ...]:
        negations = len(_negated_clauses(self.text))
        return (
            self.literals,
            tuple(_numbers(self.text)),
            tuple(_restrictions(self.text)),
            negations,
        )

    def says_all_of(self, other: "Passage") -> bool:
        """Whether this has the same facts, and the other's words in their order."""
        if self._facts != other._facts:
            return False
        terms = _terms(self.text)
        # "Run it on Linux" has the words of "Run it", and says less.
        if _CONDITIONS.intersection(terms).difference(_terms(other.text)):
            return False
        rest = iter(terms)
        return all(term in rest for term in _terms(other.text)) and not _negation_moved(
            other.text, self.text
        )


def _joined(passages: Sequence[Passage]) -> Passage:
    literals = tuple(literal for passage in passages for literal in passage.literals)
    return Passage(" ".join(passage.text for passage in passages), literals)


@dataclass
class Section:
    """One structural token, such as the start of a list item, and the prose that follows it."""

    shape: tuple[object, ...]
    line: int
    paragraphs: list[list[Passage]] = field(default_factory=list)  # of sentences

    @property
    def whole(self) -> Passage:
        return _joined([sentence for paragraph in self.paragraphs for sentence in paragraph])

    @property
    def texts(self) -> list[str]:
        return [_joined(paragraph).text for paragraph in self.paragraphs]


def _sections_of(document: Document) -> list[Section]:
    sections = [Section(("front matter", document.front_matter), 1)]
    for token in document.tokens:
        line = token.map[0] + 1 if token.map else sections[-1].line
        if token.type == "inline" and sections[-1].shape[0] == "heading_open":
            sections[-1].shape += (token.content,)
        elif token.type == "inline":
            if token.content:
                sections[-1].paragraphs.append(list(_sentences(document, token.content)))
        elif not token.type.startswith("paragraph"):  # paragraphs that are neighbours may merge
            shape = (token.type, token.tag, token.info, token.content, token.attrs)
            sections.append(Section(shape, line))
    return sections


def _sentences(document: Document, source: str) -> Iterator[Passage]:
    spans = inline_spans(document, source)
    words, bare = blanked(source, document.literals(source), " "), blanked(source, spans, "\0")
    # Struck-out text is negated. Reversed, so that the next one is popped.
    spans = sorted([*spans, *(found.span() for found in re.finditer("~~", bare))], reverse=True)
    start = 0
    for end in _SENTENCE_END.finditer(bare):
        literals = []
        while spans and spans[-1][0] < end.end():
            literals.append(source[slice(*spans.pop())])
        if start < end.start():
            yield Passage(re.sub("[*_]", "", words[start : end.start()]), tuple(literals))
        start = end.end()


def problems(original: str, candidate: str, suffix: str = ".md") -> list[str]:
    """Return the reasons why `candidate` cannot replace `original`, if there are any."""
    if not candidate.strip():
        return ["the result is empty"]
    chatty_lines = re.findall(rf"(?im)^[^\w\n]{{0,8}}{_CHATTER}", candidate)
    if len(chatty_lines) > len(re.findall(f"(?i){_CHATTER}", original)):
        return ["the result has chatter around the text"]
    if len(candidate) > len(original) or tokens(candidate) > tokens(original):
        return ["the result is longer than the original"]
    documents = Document(original), Document(candidate)
    before, after = map(_sections_of, documents)
    known = {name for section in before for name in _identifiers(section.whole.text)}
    before = _without_merged_items(before, after)
    for index, old in enumerate(before):
        if index == len(after):
            return [f"the result is truncated: it ends before line {old.line}"]
        if old.shape != after[index].shape:
            return [f"{_what_changed(old, after[index])} changed near line {old.line}"]
    if len(after) > len(before):
        return [f"{_what_changed(after[len(before)])} was added at the end"]
    found = [
        f"{problem} {_location(old)}"
        for old, new in zip(before, after, strict=True)
        if old.paragraphs != new.paragraphs and any(_prose_problems(old, new, known))
        if any(_prose_problems(_without_merged_sentences(old, new), new, known))
        for problem in _prose_problems(old, new, known)
    ]
    was, now = ([doc.text[a:b] for a, b in block_spans(doc, suffix)] for doc in documents)
    return found or ([] if was == now else ["a link's definition or other markup changed"])


def _prose_problems(old: Section, new: Section, known: set[str]) -> Iterator[str]:
    """Yield what changed in a section's meaning. `known` holds the original's identifiers."""
    before, after = old.whole, new.whole
    if before.literals != after.literals:
        pairs = zip_longest(before.literals, after.literals)
        first = next(was or now for was, now in pairs if was != now)
        yield f"inline code, a URL, a path or a quotation changed ({first[:40]})"
    # A merged bullet may bring further identifiers, but those that were here stay, in order.
    names = _identifiers(after.text)
    rest = iter(names)
    lost = [name for name in _identifiers(before.text) if name not in rest]
    if changed := lost or [name for name in names if name not in known]:
        yield f"an identifier was changed, lost or added ({changed[0][:40]})"
    if _numbers(before.text) != _numbers(after.text):
        yield "a number or its unit changed"
    if _restrictions(before.text) != _restrictions(after.text):
        yield 'an "only", "unless" or "except" was lost or added'
    if len(_negated_clauses(before.text)) != len(_negated_clauses(after.text)):
        yield "a negation was lost or added"
    elif _negation_moved(before.text, after.text):
        yield "a negation moved to other words"
    if len(_OPTIONAL_NOT.findall(before.text)) != len(_OPTIONAL_NOT.findall(after.text)):
        yield 'a phrase like "can simply not" changed'
    if word := _doubled_word(before.text, after.text):
        yield f'two different words both became "{word}"'
    old_stems, new_stems = set(_stems(before.text)), set(_stems(after.text))
    if (old_stems and not new.paragraphs) or _has_unrelated_paragraph(old.texts, new_stems):
        yield "the result is truncated: text was dropped"
    if (new.paragraphs and not old.paragraphs) or _has_unrelated_paragraph(new.texts, old_stems):
        yield "chatter or other new text was added"


def _doubled_word(before: str, after: str) -> str:
    """Return a word that replaced another, as in "use, not utilize" becoming "use, not use"."""
    known = Counter(_CONTENT.findall(before.lower()))
    for sentence in _CLAUSE_END.split(after.lower()):
        for word, count in Counter(_CONTENT.findall(sentence)).items():
            if count > known[word] > 0 and len(word) > 1 and word not in _STOP_WORDS:
                return str(word)
    return ""


def _has_unrelated_paragraph(paragraphs: list[str], known: set[str]) -> bool:
    """Whether some paragraph has almost no words in common with the other version."""
    for paragraph in paragraphs:
        stems = set(_stems(paragraph))
        if len(stems) >= _MIN_STEMS and len(stems & known) < _MIN_SHARED * len(stems):
            return True
    return False


def _what_changed(*sections: Section) -> str:
    kinds = [str(section.shape[0]).removesuffix("_open") for section in sections]
    if "front matter" in kinds:
        return "the front matter"
    for kind in kinds:
        if kind in _BLOCK_NAMES:
            return f"a {_BLOCK_NAMES[kind]}"
    if any(kind.startswith("t") for kind in kinds):
        return "a table's shape"
    return "a list's shape" if any("list" in kind for kind in kinds) else "the structure"


def _location(section: Section) -> str:
    opening = re.match(r"[\s\w,]{0,40}\b(?![^\s.,:;])", "".join(section.texts[:1]))
    words = " ".join(opening[0].split()) if opening else ""
    return f'near line {section.line} ("{words}")' if words else f"near line {section.line}"


def _without_merged_items(before: list[Section], after: list[Section]) -> list[Section]:
    """Return `before` without the bullets that `after` has merged into an earlier bullet.

    A bullet counts as merged only if the earlier one has its facts and its words. The rest is then
    validated as if the repetition had never been there.
    """
    kept: list[Section] = []
    index = 0
    while index < len(before):
        old, new = _bullets(before, index), _bullets(after, len(kept))
        surplus, matched = len(old) - len(new), 0
        for number, item in enumerate(old):
            if surplus > 0 and any(other.says_all_of(item) for other in new[:matched]):
                surplus -= 1
            else:
                kept += before[index + 2 * number : index + 2 * number + 2]
                matched += 1
        if not old:
            kept.append(before[index])
        index += 2 * len(old) or 1
    return kept


def _bullets(sections: list[Section], index: int) -> list[Passage]:
    """Return the prose-only bullets from `index` on. Numbered steps may repeat, so are excluded."""
    items = []
    while (
        index + 1 < len(sections)
        and sections[index].shape[:3] == ("list_item_open", "li", "")
        and sections[index + 1].shape[0] == "list_item_close"
    ):
        items.append(sections[index].whole)
        index += 2
    return items


def _without_merged_sentences(old: Section, new: Section) -> Section:
    """Return `old` without the repeated sentences that `new` has merged into an earlier one."""
    unused = [sentence for paragraph in new.paragraphs for sentence in paragraph]
    used: list[Passage] = []
    paragraphs = []
    for paragraph in old.paragraphs:
        kept = []
        for sentence in paragraph:
            if match := next((one for one in unused if one.says_all_of(sentence)), None):
                unused.remove(match)
                used.append(match)
            elif any(one.says_all_of(sentence) for one in used):
                continue
            kept.append(sentence)
        paragraphs += [kept] if kept else []
    return replace(old, paragraphs=paragraphs)


def _numbers(text: str) -> list[str]:
    """Each number with its unit, in order. "two seconds" and "2s" are the same."""
    found = []
    for match in _NUMBER.finditer(text):
        value, unit = match["value"].lower(), (match["unit"] or "").lower()
        if value in _NUMBER_WORDS:
            value = str(_NUMBER_WORDS.index(value) + 2)
        unit = next((name for name, forms in _UNITS.items() if re.fullmatch(forms, unit)), unit)
        found.append(value + unit)
    return found


def _identifiers(text: str) -> list[str]:
    """The words that may be names in code: "Run deployAll on EC2" has deployAll and EC2."""
    words = _NAME.findall(text)
    return [word for word in words if _NAME_SHAPE.search(word) and not _is_emphasis(word)]


def _is_emphasis(word: str) -> bool:
    """Whether it is a common word in capitals, such as NEVER."""
    is_common = (
        word.lower() in _STOP_WORDS | _FILLER_WORDS | _EMPHASIS_WORDS or _NEGATION.fullmatch(word)
    )
    return word.isupper() and bool(is_common)


def _restrictions(text: str) -> list[str]:
    return sorted(word.lower() for word in _RESTRICTION.findall(text))


def _negated_clauses(text: str) -> list[list[str]]:
    """For each negation, the stems from there to the end of its sentence."""
    tails = (text[found.end() : found.end() + 400] for found in _NEGATION.finditer(text))
    return [_stems(_CLAUSE_END.split(tail, 1)[0]) for tail in tails]


def _negation_moved(before: str, after: str) -> bool:
    """Whether a negation now applies to other words. Both texts must have equally many."""
    known = set(_stems(before))
    clauses = zip(_negated_clauses(before), _negated_clauses(after), strict=True)
    return any(now and was and now[0] in known and not set(now) & set(was) for was, now in clauses)


def _terms(text: str) -> list[str]:
    """Return the words that decide if two passages say the same. They include "on" and "off"."""
    words = _WORD.findall(_NEGATION.sub(" not ", text).lower())
    return [word.removesuffix("s") for word in words if word not in _FILLER_WORDS]


def _stems(text: str) -> list[str]:
    """The starts of the words that carry meaning, so that "runs" matches "running"."""
    return [word[:3] for word in _CONTENT.findall(text.lower()) if word not in _STOP_WORDS]
