"""Gives a name to each repeated string that is worth one.

wrote /home/dev/shop/public/assets/a.png  ->  [$assets = /home/dev/shop/public/assets]
wrote /home/dev/shop/public/assets/b.png      wrote $assets/a.png
…                                             wrote $assets/b.png
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from cavefilter.filters.failures import mentions_failure

# Each name is a look-up for the reader, so it has to earn this many tokens.
_LEAST_GAIN = 40
_LEAST_SHARE = 0.08
_MOST_NAMES = 5
_MOST_LINES_STUDIED = 2000
_PATH = re.compile(r"(?<![\w./~@$:+-])(?:[a-z]++://[\w.:-]++|[\w.~@-]*+)(?>/[\w.@%+-]++){1,30}+/?")
_ID = re.compile(
    r"(?<![\w-])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,64})(?![\w-])"
)
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,9}|[A-Z]{1,4}|\d{1,3}|[^\w\s/.-]{1,3}|[/.-](?![A-Za-z])")
_WORD = re.compile(r"[A-Za-z]{2,}+(?:-?\d++)?")


def name_strings(lines: list[str], whole: str, phrases: bool) -> tuple[list[str], list[str]]:
    """The legend, and the lines with names in them. No name is something that `whole` holds."""
    legend: list[str] = []
    step = len(lines) // _MOST_LINES_STUDIED + 1
    size = sum(map(_cost, lines[::step]))
    saved = 0
    while len(legend) < _MOST_NAMES:
        studied = lines[::step]
        counts = Counter((*_paths(studied), *(_phrases(studied) if phrases else ())))
        gains = {string: _gain(string, count) for string, count in counts.items() if count >= 3}
        best = max(gains, key=gains.__getitem__, default="")
        if not best or gains[best] < max(_LEAST_GAIN, size // 50):
            break
        name = _name_for(best, whole + "".join(legend))
        after = r"(?![^\s])" if " " in best else r"(?![\w.@%+-])"
        before = r"(?<![\w-])" if _ID.fullmatch(best) else r"(?<![\w./~@$:+-])"
        pattern = re.compile(before + re.escape(best) + after)
        lines = [pattern.sub(name, line) for line in lines]
        legend.append(f"[{name} = {best}]")
        saved += gains[best]
    return (legend, lines) if saved >= size * _LEAST_SHARE else ([], lines)


def _cost(text: str) -> int:
    return len(_TOKEN.findall(text))


def _gain(string: str, count: int) -> int:
    cost = _cost(string)
    # A host's name says more than any name of ours would.
    shortest = 14 if string.count("/") == 2 and "://" in string else 7
    return count * (cost - 2) - cost - 6 if cost >= shortest else 0


def _paths(lines: Sequence[str]) -> Iterator[str]:
    """Ids, and every folder of every path. A file's own name always stays in its line."""
    for line in lines:
        yield from _ID.findall(line)
        for path in _PATH.findall(line):
            parts = path.split("/")
            is_file = "." in parts[-1] or not parts[-1]
            for length in range(3 if "://" in path else 2, len(parts) + (not is_file)):
                yield "/".join(parts[:length])


def _phrases(lines: Sequence[str]) -> Iterator[str]:
    """The longest runs of words that often follow each other. A failure is always spelled out."""
    rows = [line.split(" ") for line in lines if not mentions_failure(line)]
    pairs = Counter(pair for words in rows for pair in itertools.pairwise(words))
    for words in rows:
        start = 0
        for at, word in enumerate(words):
            if at + 1 == len(words) or pairs[word, words[at + 1]] < 4 or not word:
                phrase = " ".join(words[start : at + 1]).strip()
                # Paths get names of their own, and a line that is only a name says nothing.
                is_part = " " in phrase and phrase != " ".join(words).strip()
                if is_part and "$" not in phrase and phrase.count("/") < 2 and _cost(phrase) >= 14:
                    yield phrase
                start = at + 1


def _name_for(string: str, taken: str) -> str:
    """The last folder's own name, so that a line makes sense without the legend."""
    stem = "id" if _ID.fullmatch(string) else "text"
    if "/" in string and " " not in string:
        is_host = string.count("/") == 2 and "://" in string
        words = _WORD.findall(string.rpartition("/")[2])
        stem = "host" if is_host else "dir"
        if words and not is_host and len(words[-1]) <= 14 and not _ID.search(string[-36:]):
            stem = words[-1].replace("-", "")
    names = (f"${stem}{f'_{number}' * (number > 1)}" for number in itertools.count(1))
    used = set(re.findall(rf"\${stem}\w*", taken))
    return next(name for name in names if name not in used)
