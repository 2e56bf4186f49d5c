"""The last line of an output that was cut: how it is written, and how it is found again."""

from cavefilter.base import places

_HEX = "0123456789abcdef"
_RECALL = " recall "


def recall_command(key: str) -> str:
    return f"{places.marker_command()}{_RECALL}{key}"


def marker(key: str) -> str:
    return f"[shortened; full output: {recall_command(key)}]"


def ids_in(text: str) -> list[str]:
    """The originals that the markers in `text` name, in order.

    `[shortened; full output: cavefilter recall 3f9a1c07]` gives `["3f9a1c07"]`.
    """
    found, at = [], 0
    while (at := text.find(_RECALL, at) + 1) > 0:
        start = at - 1 + len(_RECALL)
        key, closed, _ = text[start : start + 65].partition("]")
        program = text[max(at - 20, 0) : at - 1].rstrip("'\"").lower()
        is_ours = program.endswith(("cavefilter", "cavefilter.exe", "cavefilter.cmd"))
        if is_ours and closed and len(key) >= 8 and not key.strip(_HEX):
            found.append(key)
    return found
