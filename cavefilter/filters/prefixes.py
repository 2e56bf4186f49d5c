"""Takes off what CI systems, container tools and task runners write around a program's lines.

`web-1  | 10:02:11 ERROR no disk` has three layers: itself, `10:02:11 ERROR no disk` and
`ERROR no disk`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_TIME = rf"\[?(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?:?(?: |$)"
# GitHub and Azure (`gh run view --log` adds the job and the step), then GitLab.
_RUNNER = re.compile(
    r"(?:([^\t]{1,300}+)\t([^\t]{1,300}+)\t)?\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
    r"(?:\.\d{7}Z(?: |$)|\.\d{6}Z [0-9a-f]{2}[OE][ +]?)"
)
_WHEN = re.compile(rf"{_TIME}|[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} |\[ *+\d++\.\d{{6}}\] ")
_WHO = re.compile(
    r"[A-Za-z][\w.-]{0,80}+ ++\| "  # docker compose, foreman
    r"|\[[\w@$][\w@/:. -]{0,200}+\] "  # kubectl --prefix, concurrently, Jenkins; our own `$name`
    r"|#\d{1,4} (?:\d++\.\d++ )?"  # BuildKit
    r"|std(?:out|err) [FP] "  # a container runtime's log file
    r"|[\w.-]++ (?:kernel|[\w.@/-]++\[\d++\]): "  # syslog
    r"|@?[A-Za-z][\w/.-]*+:[a-z][\w-]*+: "  # turbo
    r"|[\w.-]++/[\w/.-]++ [a-z][\w-]*+: "  # pnpm
    r"|remote: "
)
# gh shows the escape character as ^[ when it prints to a pipe.
_SPELLED_COLOUR = re.compile(r"\^\[\[[\d;]*+m")
# An event of `go test -json`, which may have been cut short.
_GO_EVENT = (
    r'(?P<prefix>[^{]{0,80} )?\{(?:"Time":"[^"]++",)?"Action":"[a-z]++","Package":"'
    r'(?:.*?"Output":"((?>[^"\\]++|\\u[0-9a-f]{4}|\\["\\/bfnrt])*+))?'
)
_MOST_LAYERS = 5


def without_runner(line: str) -> str:
    """Return `line` as the program printed it, before a CI job or `go test -json` wrapped it."""
    if runner := _RUNNER.match(line):
        line = _SPELLED_COLOUR.sub("", line[runner.end() :])
    if '"Action":"' in line and (event := re.match(_GO_EVENT, line)):
        import json  # slow to load, and seldom needed

        printed: str = json.loads(f'"{event[2] or ""}"', strict=False)
        return (event["prefix"] or "") + printed.rstrip("\n").replace("\n", " ")
    return line


def job_of(line: str) -> str:
    """The job and step that `gh run view --log` names in front of `line`, or nothing."""
    names = runner.groups() if (runner := _RUNNER.match(line)) else ()
    return " / ".join(name for name in names if name and name != "UNKNOWN STEP")


def go_test_of(line: str) -> str:
    """The test that printed `line`, if that is an event of `go test -json`."""
    return line.partition('","Test":"')[2].partition('"')[0]


def layers(line: str) -> Iterator[str]:
    """`line`, and what is left as each prefix is taken off. Any of them may be the real line."""
    yield (line := without_runner(line))
    for _ in range(_MOST_LAYERS):
        if not (prefix := _WHEN.match(line) or _WHO.match(line)):
            return
        yield (line := line[prefix.end() :])


def bare(line: str) -> str:
    """Return `line` without any prefix."""
    *_, last = layers(line)
    return last


def timeless(line: str) -> str:
    """`line` without the times in front of it: it still says who wrote it."""
    parts = list(layers(line))
    prefixes = (a[: len(a) - len(b)] for a, b in pairwise(parts))
    return "".join(prefix for prefix in prefixes if not _WHEN.match(prefix)) + parts[-1]
