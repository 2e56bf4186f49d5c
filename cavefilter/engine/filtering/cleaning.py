"""Turns terminal output into plain lines, without colours and the frames of progress bars."""

_ESCAPES = (
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]"  # colours and cursor movements
    r"|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)"  # titles and hyperlinks
    r"|[()][0-9A-B]|[78=>])"
)
_REDRAWS = ("\x1b[2K\x1b[1G", "\x1b[2K\x1b[G", "\x1b[1G\x1b[0K", "\x1b[1G\x1b[2K")


def clean_lines(text: str) -> list[str]:
    """Loses nothing that has a meaning."""
    return cleaned(text, may_cut=False)[0]


def cleaned(text: str, may_cut: bool) -> tuple[list[str], bool]:
    """The lines, and whether some that may only be redraws were cut, which a marker then says."""
    if text.startswith("@@ -") or "\n@@ -" in text:
        # In an uncoloured diff, escapes and carriage returns are the files' own bytes.
        return _without_crlf(text).split("\n"), False
    if "\x1b" in text or "\r" in text:
        from cavefilter.engine.filtering.control_codes import with_visible_values

        text = with_visible_values(text)
    is_diff = False
    if "\x1b" in text:
        import re

        for redraw in _REDRAWS:
            text = text.replace(redraw, "\r")
        text = re.sub(_ESCAPES, "", text)
        is_diff = "\n@@ -" in text
    text = _without_crlf(text)
    if is_diff or "\r" not in text:
        return text.split("\n"), False
    from cavefilter.engine.filtering.control_codes import without_redraws

    return without_redraws(text.split("\n"), may_cut)


def _without_crlf(text: str) -> str:
    """Only where every line has it is CRLF the tool's own, and not a difference worth seeing."""
    if "\r" in text and text.count("\r\n") == text.count("\n"):
        return text.replace("\r\n", "\n")
    return text
