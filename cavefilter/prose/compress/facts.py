"""What a stretch of prose says that a shorter version has to say too."""

import re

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
_LIMIT = re.compile(r"\b(?:only|unless|except)\b", re.I)
_NAME = re.compile(r"\b[A-Za-z]\w*+(?:-\w++)*+(?:\+\+|#|\(\))?", re.A)
# camelCase, CAPITALS, utf8, kebab-case, C++, C# and calls(). Masks protect other names.
_NAME_SHAPE = re.compile(r".[-A-Z0-9+#(]")
_SHOUTED = frozenset(["must", "it", "only", "before", "after", "or", "if", "every", "critical"])
_CLAUSE_END = re.compile(r"[.;!?](?:\s|$)|[。；]")
# Scripts without spaces are compared character by character.
_CONTENT = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{3,}")
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the and for are you your that this with from have has was were will would should can
        please really just very basically actually simply make sure note important thanks thank
        there here into ever any all also about which when then than been being""",
    )
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+|[+#<>]")
_NO_TERMS = frozenset(
    re.findall(
        r"\w+",
        """the an is are be do don you your that please really basically actually simply make sure
        note remember again ever also always to""",
    )
)


def numbers(text: str) -> list[str]:
    """Each number with its unit, in order. "two seconds" and "2s" are the same."""
    found = []
    for match in _NUMBER.finditer(text):
        value, unit = match["value"].lower(), (match["unit"] or "").lower()
        if value in _NUMBER_WORDS:
            value = str(_NUMBER_WORDS.index(value) + 2)
        unit = next((name for name, forms in _UNITS.items() if re.fullmatch(forms, unit)), unit)
        found.append(value + unit)
    return found


def identifiers(text: str) -> list[str]:
    """The words that may be names in code: "Run deployAll on EC2" has deployAll and EC2."""
    words = _NAME.findall(text)
    return [word for word in words if _NAME_SHAPE.search(word) and not _is_emphasis(word)]


def _is_emphasis(word: str) -> bool:
    """Whether it is a common word in capitals, such as NEVER."""
    is_common = word.lower() in _EMPTY_WORDS | _NO_TERMS | _SHOUTED or _NEGATION.fullmatch(word)
    return word.isupper() and bool(is_common)


def limits(text: str) -> list[str]:
    return sorted(word.lower() for word in _LIMIT.findall(text))


def negated_clauses(text: str) -> list[list[str]]:
    """For each negation, the stems from there to the end of its sentence."""
    tails = (text[found.end() : found.end() + 400] for found in _NEGATION.finditer(text))
    return [stems(_CLAUSE_END.split(tail, 1)[0]) for tail in tails]


def negation_moved(before: str, after: str) -> bool:
    """For two texts with as many negations."""
    known = set(stems(before))
    clauses = zip(negated_clauses(before), negated_clauses(after), strict=True)
    return any(now and was and now[0] in known and not set(now) & set(was) for was, now in clauses)


def terms(text: str) -> list[str]:
    """Every word that a repetition has to share. Unlike stems, these tell "on" from "off"."""
    words = _WORD.findall(_NEGATION.sub(" not ", text).lower())
    return [word.removesuffix("s") for word in words if word not in _NO_TERMS]


def stems(text: str) -> list[str]:
    """The starts of the words that carry meaning, so that "runs" matches "running"."""
    return [word[:3] for word in _CONTENT.findall(text.lower()) if word not in _EMPTY_WORDS]
