"""The numbers that the Read tool puts before a file's lines."""

from cavefilter.model.tool import needs_number

TOOL = "Read"


def split_number(line: str) -> tuple[int, str] | None:
    """The number and text of `12<tab>text`, or of the padded `    12→text` of older clients."""
    head = line[:16].lstrip(" ")
    digits = len(head) - len(head.lstrip("0123456789"))
    if not digits or head[digits : digits + 1] not in ("\t", "→"):
        return None
    return int(head[:digits]), line[len(line[:16]) - len(head) + digits + 1 :]


def numbered_rows(lines: list[str]) -> list[tuple[int, str]]:
    """The leading lines that are numbered consecutively. The client may add notes after them."""
    rows: list[tuple[int, str]] = []
    for line in lines:
        row = split_number(line)
        if row is None or (rows and row[0] != rows[-1][0] + 1):
            break
        rows.append(row)
    return rows


def sparse(text: str) -> str:
    """A Read result with only its first and every tenth line numbered. Other text is unchanged."""
    lines = text.split("\n")
    rows = numbered_rows(lines)
    for index, (number, content) in enumerate(rows):
        if not needs_number(number, content, index == 0, index == len(rows) - 1):
            lines[index] = content
    return "\n".join(lines)
