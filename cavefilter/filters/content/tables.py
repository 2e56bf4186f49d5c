"""Tables without their padding and borders. A column with one value is said once."""

from __future__ import annotations

from cavefilter.filters.base import Span
from cavefilter.filters.content.long_strings import abbreviated
from cavefilter.filters.content.source import is_source, names_file, protected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Output

_RULE = " -=+|:─━═┌┬┐├┼┤└┴┘╭╮╰╯┏┳┓┡╇┩┣╋┫┗┻┛╞╪╡╒╤╕╘╧╛╔╦╗╠╬╣╚╩╝"
_BARS = "│┃║|"
_FEWEST_ROWS = 3
_FEWEST_TO_SHARE = 5
_WIDEST = 1000


def compact(output: Output) -> list[Span]:
    lines = output.lines
    if len(lines) < _FEWEST_ROWS or names_file(output, ".md", ".rst", ".feature"):
        return []
    spans = []
    at = 0
    while at < len(lines):
        end, rows = _bordered(lines, at)
        if not rows and end == at:
            end, rows = _aligned(lines, at)
        if rows and not _amid_source(lines, at, end):
            spans.append(Span(at, end, abbreviated(rows, phrases=False)))
        at = max(end, at + 1)
    return spans


def _amid_source(lines: list[str], start: int, end: int) -> bool:
    before = lines[max(start - 6, 0) : start]
    around = [*before, *lines[end : end + 6]]
    fenced = any(line.startswith("```") for line in before)
    return fenced or (sum(map(is_source, around)) >= 3 and sum(protected(around)) * 2 > len(around))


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
        cells = cells[1:-1] if boxed else cells
        if len(cells) < 2 or (rows and len(cells) != len(rows[0])):
            break
        rows.append(cells)
    inner = [at for at in rules if 1 < at < len(rows)]
    # Where a row takes several lines, only the rules say where it ends.
    if len(rows) < _FEWEST_ROWS or 0 < len(inner) < len(rows) - 2:
        return end, []
    return end, _written(rows, has_header=1 in rules)


def _aligned(lines: list[str], start: int) -> tuple[int, list[str]]:
    """Columns padded with spaces, under capitals or a row of dashes."""
    header = lines[start]
    if "  " not in header.strip() or "\t" in header or len(header) > _WIDEST:
        return start, []
    underlined = (
        start + 1 < len(lines)
        and lines[start + 1].startswith("--")
        and not lines[start + 1].strip("- ")
    )
    words = header.split()
    if not underlined and (
        sum(map(str.isupper, words)) < max(2, len(words) - 2) or is_source(header)
    ):
        return _padded(lines, start)
    body = start + 1 + underlined
    filled = {at for at, character in enumerate(header) if character != " "}
    starts = [at for at in sorted(filled) if at - 1 not in filled]
    gaps = [
        range(left + len(word), right)
        for left, word, right in zip(starts, words, starts[1:], strict=False)
    ]
    # Between two columns, some position is blank in every row.
    gutters = [set(gap) for gap in gaps]
    end = body
    while end < len(lines) and (line := lines[end]).strip() and "\t" not in line:
        left = [{at for at in gutter if line[at : at + 1] in " "} for gutter in gutters]
        broken = [len(gap) > 1 and not now for gap, now in zip(gaps, left, strict=True)]
        if any(broken) or len(line) <= starts[1] or not _is_narrow(line):
            break
        gutters, end = left, end + 1
    if end - body < _FEWEST_ROWS - 1:
        return start, []
    cuts = [0]
    for gap, gutter in zip(gaps, gutters, strict=True):
        # One space may be within a heading, as in LAST SEEN: then nothing starts under its end.
        if gutter and (
            len(gap) > 1
            or any(
                row[gap.stop : gap.stop + 1].strip() or row[gap.stop + 1 : gap.stop + 3].strip()
                for row in lines[body:end]
            )
        ):
            cuts.append(max(gutter))
    bounds = list(zip(cuts, [*cuts[1:], None], strict=True))
    rows = [[line[a:b].strip() for a, b in bounds] for line in (header, *lines[body:end])]
    return end, _written(rows, has_header=True) if len(cuts) > 1 else []


def _is_narrow(line: str) -> bool:
    """Whether each character takes one column, so that positions can be compared."""
    return line.isascii() or max(line) < "\u2e80"


def _padded(lines: list[str], start: int) -> tuple[int, list[str]]:
    """Rows with no heading, each with as many words as the next, so that no cell is empty."""
    width = len(lines[start].replace("= ", "=").split())
    end = start
    while end < len(lines) and "   " in lines[end].strip() and not is_source(lines[end]):
        if abs(len(lines[end].split()) - width) > lines[end].count("="):
            break
        end += 1
    if end - start < 2 * _FEWEST_ROWS or width < 3:
        return start, []
    rows = [
        line[: len(line) - len(line.lstrip())] + " ".join(line.split()) for line in lines[start:end]
    ]
    return end, rows


def _written(rows: list[list[str]], has_header: bool) -> list[str]:
    header, body = rows[0], rows[1:]
    shared = []
    if has_header and len(body) >= _FEWEST_TO_SHARE:
        shared = [at for at in range(1, len(header)) if len({row[at] for row in body}) == 1]
    note = ", ".join(f"{header[at]} {body[0][at] or 'empty'}" for at in shared)
    rows = [[cell for at, cell in enumerate(row) if at not in shared] for row in rows]
    inner = [cell for row in rows for cell in row[:-1]]
    # A space costs no token, but serves only while no cell is empty or has one of its own.
    joint = " " if all(cell and " " not in cell for cell in inner) else "|"
    if joint == "|" and any("|" in cell for cell in inner):
        joint = "\t"
    lines = [joint.join(row).rstrip(" ") for row in rows]
    return [*lines, f"[in all {len(body)} rows: {note}]"] if shared else lines
