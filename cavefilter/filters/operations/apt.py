"""apt and dpkg: fetching and unpacking are counted; what a package's own scripts say stays."""

from __future__ import annotations

from cavefilter.filters.base import Output, Span, left_out
from cavefilter.filters.operations.chatter import Rule, quieten

_PROGRESS = (
    Rule(
        r"(?:Reading (?:package lists|state information)|Building dependency tree)\.\.\.(?: Done)?"
    ),
    Rule(r"\(Reading database \.\.\. .*|Extracting templates from packages: \d+%"),
    Rule(r"Selecting previously unselected package \S+|Preparing to unpack \S+ \.\.\."),
    Rule(r"Processing triggers for \S+ \(\S+\) \.\.\.|Preconfiguring packages \.\.\."),
    Rule(r"debconf: (?:delaying package conf|unable to initialize frontend|falling back to).*"),
    Rule(r"WARNING: apt does not have a stable CLI interface\..*"),
    Rule(r"Get:\d+ \S+ .*", "Get: {} files"),
    Rule(r"Hit:\d+ \S+ .*", "Hit: {} sources"),
    Rule(r"Waiting for cache lock: .*", "Waiting for cache lock ({} times)"),
)
_ON_SUCCESS = (
    Rule(r"Unpacking \S+ \(\S+\)(?: over \(\S+\))? \.\.\.", "Unpacking {} packages"),
    Rule(r"Setting up \S+ \(\S+\) \.\.\.", left_out("versions of {} packages set up"), cut=True),
)


def compact(output: Output) -> list[Span]:
    failed = any(line.startswith(("E: ", "dpkg: error")) for line in output.lines)
    return quieten(output, _PROGRESS if failed else (*_PROGRESS, *_ON_SUCCESS))
