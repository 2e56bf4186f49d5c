"""How much of a Bash output Claude Code shows the model."""

from cavefilter.store.files import encode

SUCCESS_CHARS = 30_000
FAILURE_CHARS = 10_000
# The preview of a longer successful output, with the client's words around it.
PREVIEW_CHARS = 2_250

_PREVIEW = """<persisted-output>
Output too large. Full output saved to: /home/user/.claude/projects/project/tool-results/output.txt

Preview (first 2KB):
{}
...
</persisted-output>"""


def truncates(text: str, failed: bool) -> bool:
    if failed:
        return len(text) > FAILURE_CHARS + 1_000
    # This limit is on the size of the file that the command wrote.
    return len(text) > SUCCESS_CHARS or len(encode(text)) > SUCCESS_CHARS


def as_shown(text: str, failed: bool) -> str:
    if not truncates(text, failed):
        return text
    if not failed:
        return _PREVIEW.format(text[:2_000])
    read, half = text[:SUCCESS_CHARS], FAILURE_CHARS // 2
    gap = f"\n\n... [{len(read) - FAILURE_CHARS} characters truncated] ...\n\n"
    return read[:half] + gap + read[-half:]


def overview_room(failed: bool) -> int:
    """The characters that we may use instead, less the recall marker and the "Exit code" line."""
    return (FAILURE_CHARS if failed else PREVIEW_CHARS) - 200
