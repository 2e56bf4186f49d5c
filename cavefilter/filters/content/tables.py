"""Takes the padding and borders off tables. A table is understood whole, or left alone.

NAME      READY     AGE  ->  NAME READY AGE
api       1/1       4d       api 1/1 4d
worker    0/1       9m       worker 0/1 9m
"""

from cavefilter.filters.base import Output, Span
from cavefilter.filters.content.text import Surroundings, abbreviated, is_source

_RULE = " -=+|:─━═┌┬┐├┼┤└┴┘╭╮╰╯┏┳┓┡╇┩┣╋┫┗┻┛╞╪╡╒╤╕╘╧╛╔╦╗╠╬╣╚╩╝"
_BARS = "│┃║|"
_FEWEST_ROWS = 3
_WIDEST = 1000
_MOST_COLUMNS = 60


def compact(output: Output) -> list[Span]:
    lines = output.lines
    if len(lines) < _FEWEST_ROWS or output.names_file(".md", ".rst", ".feature"):
        return []
    if output.ran_any("od", "hexdump", "xxd", "cal"):
        return []
    spans = []
    surroundings = Surroundings(lines)
    at = 0
    while at < len(lines):
        end, rows = _bordered(lines, at)
        if not rows and end == at:
            end, rows = _aligned(lines, at)
        if rows and _goes_on(lines, end):
            rows = []
            while end < len(lines) and lines[end].strip():
                end += 1
        if rows and not surroundings.are_source(at, end):
            spans.append(Span(at, end, abbreviated(rows, phrases=False)))
        at = max(end, at + 1)
    return spans


def _goes_on(lines: list[str], end: int) -> bool:
    """Whether rows follow that were not understood, perhaps after one that overflowed."""
    for line in lines[end : end + 2]:
        if not (text := line.strip()):
            break
        if "  " in text or "\t" in text or not text.isascii() or "|" in text:
            return True
    return False


def _is_rule(line: str) -> bool:
    return len(line.strip()) >= 5 and not line.strip(_RULE) and bool(line.strip(" |:"))


def _bordered(lines: list[str], start: int) -> tuple[int, list[str]]:
    """As MySQL, psql and rich draw them. Markdown's own tables are source, and have no `+`."""
    boxed = _is_rule(lines[start]) and lines[start].lstrip()[0] in "+┌╭┏╒╔"
    ruled = " | " in lines[start] and "-+-" in "".join(lines[start + 1 : start + 2])
    if not (boxed or (ruled and _is_rule(lines[start + 1]))):
        return start, []
    rows: list[list[str]] = []
    rules = []
    end = start
    for end in range(start, len(lines) + 1):
        line = lines[end] if end < len(lines) else ""
        bar = next((bar for bar in _BARS if bar in line), "")
        if _is_rule(line) and not line.strip().startswith(bar + " " if bar else "\n"):
            rules.append(len(rows))
            continue
        cells = [cell.strip() for cell in line.split(bar)] if bar else []
        if boxed:
            cells = [] if any(cells[:1] + cells[-1:]) else cells[1:-1]
        if not 2 <= len(cells) <= _MOST_COLUMNS or (rows and len(cells) != len(rows[0])):
            break
        rows.append(cells)
    inner = [at for at in rules if 1 < at < len(rows)]
    # Where a row takes several lines, only the rules say where it ends.
    if len(rows) < _FEWEST_ROWS or 0 < len(inner) < len(rows) - 2:
        return end, []
    return end, _written(rows)


def _aligned(lines: list[str], start: int) -> tuple[int, list[str]]:
    """Columns padded with spaces, under capitals or a row of dashes."""
    header, below = lines[start], "".join(lines[start + 1 : start + 2])
    if "  " not in header.strip() or "\t" in header or len(header) > _WIDEST:
        return start, []
    underlined = below.lstrip().startswith("--") and not below.strip("- ")
    if is_source(header) or not (underlined or _is_heading(header)):
        return _padded(lines, start)
    gaps = _gaps(header)
    if len(gaps) >= _MOST_COLUMNS:
        return start, []
    # Between two columns, some position is blank in every row.
    blank = {at for gap in gaps for at in gap}
    body = end = start + 1 + underlined
    while end < len(lines) and _may_be_row(line := lines[end], gaps[0]):
        filled = {at for at, mark in enumerate(line[:_WIDEST]) if mark != " " and at in blank}
        if filled and any(len(gap) > 1 and blank.intersection(gap) <= filled for gap in gaps):
            break
        blank -= filled
        end += 1
    rows = lines[body:end]
    cuts = [0]
    for gap in gaps:
        gutter = blank.intersection(gap)
        # One space may be within a heading, as in LAST SEEN: then nothing starts under its end.
        if gutter and (len(gap) > 1 or any(row[gap.stop : gap.stop + 3].strip() for row in rows)):
            cuts.append(max(gutter))
    if len(rows) < _FEWEST_ROWS - 1 or len(cuts) < 2:
        return start, []
    bounds = list(zip(cuts, [*cuts[1:], None], strict=True))
    cells = [[line[a:b].strip() for a, b in bounds] for line in (header, *rows)]
    # Indented text is a tree, as in a coverage report. Indented numbers are only aligned.
    for a, b in bounds:
        texts = [
            text for row in rows if (text := row[a:b].rstrip()) and not text.lstrip()[0].isdigit()
        ]
        indents = {len(text) - len(text.lstrip()) for text in texts}
        if len(indents) > 1 and len(set(map(len, texts))) > 1:
            return end, []
    return end, _written(cells)


def _is_heading(line: str) -> bool:
    words = line.split()
    if any(word.endswith((".", ":")) or word[0].isdigit() for word in words):
        return False
    if sum(map(str.isupper, words)) >= max(2, len(words) - 1):
        return True
    # As df writes it.
    return len(words) >= 4 and sum(not word[0].isupper() for word in words) <= 1


def _gaps(header: str) -> list[range]:
    """The runs of spaces between its words."""
    gaps = []
    end = 0
    for word in header.split():
        start = header.index(word, end)
        gaps.append(range(end, start))
        end = start + len(word)
    return gaps[1:]


def _may_be_row(line: str, first_gap: range) -> bool:
    # Positions can be compared only while each character takes one column.
    is_narrow = "\t" not in line and (line.isascii() or max(line) < "\u2e80")
    return is_narrow and len(line.rstrip()) > first_gap.stop


def _padded(lines: list[str], start: int) -> tuple[int, list[str]]:
    """Rows with no heading, where one space parts the cells as well as many did."""
    shape = _shape(lines[start])
    end = start
    while shape and end < len(lines) and _shape(lines[end]) == shape:
        end += 1
    if end - start < 2 * _FEWEST_ROWS:
        return start, []
    if shape > 0 and not _lines_up(lines[start:end]):
        return end, []
    indents = (line[: len(line) - len(line.lstrip())] for line in lines[start:end])
    return end, [
        indent + " ".join(line.split())
        for indent, line in zip(indents, lines[start:end], strict=True)
    ]


def _lines_up(rows: list[str]) -> bool:
    """Whether each cell starts or ends where those above it do. If not, some cell is blank."""
    gaps = [_gaps(f"| {row.rstrip()} |") for row in rows]
    return all(
        len({row[at].stop for row in gaps}) == 1 or len({row[at + 1].start for row in gaps}) == 1
        for at in range(len(gaps[0]) - 1)
    )


def _shape(line: str) -> int:
    """How many labels the row has, or else cells of one word. 0 if it is no such row."""
    if "   " not in line.strip() or "\t" in line or is_source(line):
        return 0
    if line.count("=") >= 2:
        return 0 if '"' in line or "'" in line else -line.count("=")
    cells = [cell for cell in line.split("  ") if cell.strip()]
    return len(cells) if len(cells) == len(line.split()) >= 3 else 0


def _written(rows: list[list[str]]) -> list[str]:
    inner = [cell for row in rows for cell in row[:-1]]
    # A space costs no token, but serves only while no cell is empty or has one of its own.
    joint = " " if all(cell and " " not in cell for cell in inner) else "|"
    if joint == "|" and any("|" in cell for cell in inner):
        joint = "\t"
    return [joint.join(row).rstrip(" ") for row in rows]
