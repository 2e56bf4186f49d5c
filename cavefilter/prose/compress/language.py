"""Tells English from other languages, in many of which "a" and "an" are not articles."""

import re

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        """the and with that this from are you your should when which not before after into each
        have has it its be been were they there than then only always never must please use run
        make sure if or we our any of is to for by on at can will what how does just really""",
    )
)
# Words of the list above that other languages have too. They count only beside one that is not.
_SHARED = frozenset(["of", "is", "to", "for", "by", "on", "at", "we", "or", "it", "be", "are"])
_FOREIGN = frozenset(
    re.findall(
        r"\w+",
        """der das und ist nicht mit von ein eine den dem zu auf sie wir bitte nie oder wird sind
        le la les des du et est une pour dans pas que qui avec sur ne de el los las una por para
        con del se es y en nunca uma dos em il di che della sono gli een het niet voor zijn
        och att inte som og ikke til er az egy hogy nem na je si jest bir ve ile dan yang untuk""",
    )
)


def english_blocks(blocks: list[str]) -> list[bool]:
    """For each block, whether it is English. One too short to tell follows the others."""
    verdicts = [_verdict(block) for block in blocks]
    mostly_english = verdicts.count(True) > 10 * verdicts.count(False)
    return [mostly_english if verdict is None else verdict for verdict in verdicts]


def _verdict(block: str) -> bool | None:
    words = _WORD.findall(block.lower())
    english = [word for word in words if word in _ENGLISH]
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    if foreign and 4 * foreign > len(english):
        return False
    if not _SHARED.issuperset(english) and 8 * len(english) >= len(words):
        return True
    return None
