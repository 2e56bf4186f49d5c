"""Pull requests, issues and comments, as `gh` prints them for a pipe or through `--jq`."""

from __future__ import annotations

from cavefilter.filters.base import Span
from cavefilter.filters.command_line import shows_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Argv, Output

_FIELDS = (
    *("title", "state", "author", "labels", "comments", "assignees", "reviewers", "projects"),
    *("milestone", "number", "url", "additions", "deletions", "auto-merge", "association"),
    *("edited", "status", "tag", "draft", "prerelease", "immutable", "created", "published"),
)
_UNREMARKABLE = ("association:\tnone", "edited:\tfalse", "status:\tnone", "auto-merge:\tdisabled")
# Without `gh` among the commands, Markdown is somebody's file, unless a bot has signed it.
_SIGNS = ("<!-- This is an auto-generated comment", "<!-- BUGBOT_", "association:\t")
_FILE_ENDPOINTS = ("/contents/", "/readme", "/git/blobs/", "gists/", ".patch", ".content")


def compact(output: Output) -> list[Span]:
    lines = output.lines
    calls = output.ran("gh")
    if any(map(_prints_files, calls)) or output.ran("base64") or shows_text(output):
        return []
    if not any(map(_prints_comments, calls)) and not (
        not output.commands and any(line.startswith(_SIGNS) for line in lines)
    ):
        return []
    from cavefilter.filters.content.github_markdown import Cleaner

    cleaner = Cleaner(output.may_cut)
    kept = cleaner.cleaned(_without_empty_fields(lines)) + cleaner.notes()
    if sum(map(len, kept)) > sum(map(len, lines)) - 20:
        return []
    return [Span(0, len(lines), kept, cleaner.cut)]


def _prints_comments(argv: Argv) -> bool:
    return argv[1:2] == ("api",) or (argv[1:2] != ("repo",) and argv[2:3] in (("view",), ("list",)))


def _prints_files(argv: Argv) -> bool:
    is_api = argv[1:2] == ("api",)
    return argv[1:2] == ("gist",) or (
        is_api and any(part in word for word in argv for part in _FILE_ENDPOINTS)
    )


def _without_empty_fields(lines: list[str]) -> list[str]:
    def is_field(at: int) -> bool:
        name, tab, _ = lines[at].partition(":\t") if 0 <= at < len(lines) else ("", "", "")
        return bool(tab) and name in _FIELDS

    return [
        line
        for at, line in enumerate(lines)
        if not (
            (line.endswith(":\t") or line in _UNREMARKABLE)
            and is_field(at)
            and (is_field(at - 1) or is_field(at + 1))
        )
    ]
