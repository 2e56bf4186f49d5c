"""Looks quickly for JSON, a log, a web page or GitHub's comments, and only then loads a parser.

The needles of these filters match many outputs, most of which must not pay for importing `re`.
"""

from cavefilter.filters.base import Argv, Output, Span, left_out
from cavefilter.filters.content.text import SMALLEST_JSON

_FORMATTERS = ("jq", "yq", "gojq", "json.tool", "json_pp")
_PRODUCERS = (
    *("gh", "curl", "wget", "http", "xh", "aws", "az", "gcloud", "kubectl", "docker"),
    *("terraform", "npm", "pnpm", "cargo"),
)
_STARTS = ('{"', '{ "', "[{", '["', "[[")

_FEWEST_RECORDS = 6
_LEVELS = ("INFO", "WARN", "ERROR", "DEBUG", "TRACE", "LOG", "level=")

_FETCHERS = ("curl", "wget", "http", "https", "xh")
# Whoever fetches a small page, or searches one, is likely to be checking its markup.
_SMALLEST_PAGE = 4000

_FIELDS = (
    *("title", "state", "author", "labels", "comments", "assignees", "reviewers", "projects"),
    *("milestone", "number", "url", "additions", "deletions", "auto-merge", "association"),
    *("edited", "status", "tag", "draft", "prerelease", "immutable", "created", "published"),
)
_UNREMARKABLE = ("association:\tnone", "edited:\tfalse", "status:\tnone", "auto-merge:\tdisabled")
# Without `gh` among the commands, Markdown is somebody's file, unless a bot has signed it.
_SIGNS = ("<!-- This is an auto-generated comment", "<!-- BUGBOT_", "association:\t")
_FILE_ENDPOINTS = ("/contents/", "/readme", "/git/blobs/", "gists/", ".patch", ".content")


def json(output: Output) -> list[Span]:
    lines = output.lines
    if sum(map(len, lines)) < SMALLEST_JSON or not any(map(_may_be_json, lines)):
        return []
    generated = _is_generated(output)
    if output.names_file(".json", ".ipynb") and not generated:
        return []
    from cavefilter.filters.content import json_documents

    return json_documents.compact(output, generated)


def _is_generated(output: Output) -> bool:
    """Whether a command lays out JSON itself, so that no edit can be anchored on its lines."""
    in_script = any("json.dumps" in word or "JSON.stringify" in word for word in output.words())
    if in_script or output.ran_any(*_FORMATTERS):
        return True
    return output.ran_any(*_PRODUCERS) and not (output.names_file(".json") and output.shows_text())


def _may_be_json(line: str) -> bool:
    is_array = line.startswith("[") and line.endswith("]") and "," in line
    return is_array or line.startswith(_STARTS) or line.strip() in ("{", "[", "}", "]", "},", "],")


def logs(output: Output) -> list[Span]:
    if sum(map(_may_be_record, output.lines)) < _FEWEST_RECORDS:
        return []
    from cavefilter.filters.content.logs import compact

    return compact(output, _FEWEST_RECORDS)


def _may_be_record(line: str) -> bool:
    """A quick look for a clock or a level, so that most outputs never load `re`."""
    head = line[:120]
    has_clock = any(len(part) == 2 and part.isdigit() for part in head.split(":")[1:-1])
    return has_clock or head.startswith("[") or any(level in head for level in _LEVELS)


def web_page(output: Output) -> list[Span]:
    """A fetched page as text. HTML from anywhere else may be a file that is about to be edited."""
    lines = output.lines
    fetched = output.ran_any(*_FETCHERS) and not output.ran_any("grep", "rg")
    if not output.may_cut or not (fetched or not (output.commands or output.fits(lines))):
        return []
    openings = ("<!doctype html", "<html")
    starts = (
        at for at, line in enumerate(lines) if line.lstrip()[:14].lower().startswith(openings)
    )
    start = next(starts, len(lines))
    ends = (at + 1 for at in range(start, len(lines)) if "</html>" in lines[at].lower())
    end = next(ends, len(lines))
    page = "\n".join(lines[start:end])
    if len(page) < _SMALLEST_PAGE:
        return []
    from cavefilter.filters.content.html import as_text

    text = as_text(page)
    size = sum(map(len, text))
    # A page that scripts draw has no text, and then its markup is all there is to see.
    if size < 100:
        return []
    marker = left_out(f"markup, scripts and styles of {len(page)} characters of HTML")
    return [Span(start, end, [*text, marker], cut=True)]


def github_text(output: Output) -> list[Span]:
    """Pull requests, issues and comments, as `gh` prints them for a pipe or through `--jq`."""
    lines = output.lines
    calls = output.ran("gh")
    if any(map(_prints_files, calls)) or output.ran("base64") or output.shows_text():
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
