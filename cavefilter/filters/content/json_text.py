"""Finds JSON and JSON Lines in any output."""

from __future__ import annotations

from cavefilter.filters.command_line import names_file, shows_text
from cavefilter.filters.content.source import SMALLEST_JSON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Output, Span

_FORMATTERS = ("jq", "yq", "gojq", "json.tool", "json_pp")
_PRODUCERS = (
    *("gh", "curl", "wget", "http", "xh", "aws", "az", "gcloud", "kubectl", "docker"),
    *("terraform", "npm", "pnpm", "cargo"),
)
_STARTS = ('{"', '{ "', "[{", '["', "[[")


def compact(output: Output) -> list[Span]:
    lines = output.lines
    if sum(map(len, lines)) < SMALLEST_JSON or not any(map(_may_be_json, lines)):
        return []
    generated = _is_generated(output)
    if names_file(output, ".json", ".ipynb") and not generated:
        return []
    from cavefilter.filters.content import json_documents

    return json_documents.compact(output, generated)


def _is_generated(output: Output) -> bool:
    """Whether a command lays out JSON itself, so that no edit can be anchored on its lines."""
    words = (word for argv in output.commands for word in argv)
    in_script = any("json.dumps" in word or "JSON.stringify" in word for word in words)
    if in_script or output.ran_any(*_FORMATTERS):
        return True
    return output.ran_any(*_PRODUCERS) and not (names_file(output, ".json") and shows_text(output))


def _may_be_json(line: str) -> bool:
    is_array = line.startswith("[") and line.endswith("]") and "," in line
    return is_array or line.startswith(_STARTS) or line.strip() in ("{", "[", "}", "]", "},", "],")
