"""Summarises a file that a program wrote: a lock file, minified or generated code.

A `go.sum` with the line `a.io/b v1.0.0 h1:x=` gives "1 package version: a.io/b v1.0.0".
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from cavefilter.outline import Outline, count_lines
from cavefilter.outline.resource_limits import LimitExceeded, run_limited

Packages = Iterator[tuple[str, str]]

_CONFLICT = re.compile(r"^<{7} ", re.M)
_LONGEST_LIST = 4_000  # characters
# A reader takes up to 150 bytes for each line or value of a lock file.
_MOST_VALUES = 800_000
_SEARCH_IT = "[search the file for a package's name to see its entry]"
_MINIFIABLE = (".js", ".mjs", ".cjs", ".css", ".map", ".json", ".svg")
_LONG_LINE = re.compile(r"^.{1001,}", re.M)
_LONG_SHARE = 0.9
_HEADER_LINES = 20
_COMMENT = re.compile(r"\s*(?://|#|/?\*|<!--|--|;)")
# A notice about this file, and not a remark about others, such as "# Cleans generated code".
_GENERATED = re.compile(
    r"\W*+(?:(?<=@)generated\b|auto-generated\W*$"
    r"|this (?:file|code) (?:is|was|has been) (?:automatically |auto-?)?@?generated\b"
    r"|(?:code |file |automatically |auto-?)?generated\b.*\bdo not (?:edit|modify))",
    re.I,
)


def summary(path: str, text: str) -> Outline | None:
    """Return the summary of a lock file or a minified file, and None for any other file."""
    name, lines = os.path.basename(path).lower(), count_lines(text)
    if name in _READERS and (notices := _lock_file_notices(path, text)):
        return Outline("lock file", lines, notices=notices)
    long = _LONG_LINE.findall(text) if name.endswith(_MINIFIABLE) else []
    # One long literal, such as an embedded image, does not make the code around it minified.
    if sum(map(len, long)) <= _LONG_SHARE * len(text) or lines > 3 * len(long) + _HEADER_LINES:
        return None
    notices = [
        f"{len(text):,} characters, {max(map(len, long)):,} in the longest line. It begins:",
        " ".join(text[:200].split()) + "…",
        "[search it with grep -o, as a matching line may be very long]",
    ]
    return Outline("minified", lines, notices=notices)


def _lock_file_notices(path: str, text: str) -> list[str]:
    """Return the summary of a lock file, or nothing if its content is not understood."""
    if sum(map(text.count, "\n,[{")) > _MOST_VALUES:
        return [_SEARCH_IT]
    try:
        pinned = run_limited(lambda: packages(path, text))
    except LimitExceeded:
        return [_SEARCH_IT]
    if not pinned:
        return []
    listed = ", ".join(pinned)
    count = f"{len(pinned):,} package version{'' if len(pinned) == 1 else 's'}"
    if len(listed) > _LONGEST_LIST:
        return [f"{count}, too many to list", _SEARCH_IT]
    return [f"{count}: {listed}", _SEARCH_IT]


def generated_notices(text: str) -> list[str]:
    """Return a notice that quotes the file's "generated" comment, if it has one."""
    for number, line in enumerate(text[:4_000].split("\n")[:_HEADER_LINES], 1):
        if _COMMENT.match(line) and _GENERATED.match(line):
            return [f"[line {number} says: {line.strip()[:200]}]"]
    return []


def packages(path: str, text: str) -> list[str] | None:
    """Return each distinct "name version", or None unless this is a lock file that we can read."""
    reader = _READERS.get(os.path.basename(path).lower())
    if not reader or _CONFLICT.search(text):
        return None
    try:
        return sorted({f"{name} {version}".strip() for name, version in reader(text)}) or None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _toml(text: str) -> Packages:
    for package in tomllib.loads(text)["package"]:
        yield package["name"], package.get("version", "")


def _npm(text: str) -> Packages:
    lock = json.loads(text)
    if "packages" not in lock:
        yield from _npm_tree(lock["dependencies"])
        return
    for place, package in lock["packages"].items():
        # The other entries are the project's own folders, and links to them.
        if "node_modules/" in place and not package.get("link"):
            name = package.get("name") or place.rpartition("node_modules/")[2]
            yield name, package.get("version", "")


def _npm_tree(dependencies: dict[str, Any]) -> Packages:
    for name, package in dependencies.items():
        yield name, package["version"]
        yield from _npm_tree(package.get("dependencies", {}))


def _composer(text: str) -> Packages:
    lock = json.loads(text)
    for package in lock["packages"] + (lock.get("packages-dev") or []):
        yield package["name"], package["version"]


def _pipenv(text: str) -> Packages:
    for group, pins in json.loads(text).items():
        if group != "_meta":
            for name, pin in pins.items():
                yield name, pin.get("version", "").removeprefix("==")


def _pnpm(text: str) -> Packages:
    # `name@1.0` or `/name@1.0(peer@2)`; before version 6, `/name/1.0_peer@2`.
    is_old = re.match(r"lockfileVersion: '?[1-5]\b", text)
    pin = r"/(.+)/(\d[^/_]*)(?:_[^/]*)?" if is_old else r"/?(@?[^@]+)@([^(]+).*"
    for section in re.findall(r"^packages:\n((?>(?: .*)?\n)*+)", text + "\n", re.M):
        for key in re.findall(r"^  ([^\s#].*):(?: \{\})?$", section, re.M):
            yield _name_and_version(pin, key.strip("'\""))


def _yarn(text: str) -> Packages:
    for entry in re.findall(r"^(?!__metadata)[^\s#].*\n(?>  .*\n)*+", text + "\n", re.M):
        yield _name_and_version(
            r'"?(@?[^@\n]+)@.*\n(?:.*\n)*?  version:? "?([^"\n]+)(?s:.*)', entry
        )


def _go(text: str) -> Packages:
    # A line that ends its version in /go.mod is for a module that was only considered.
    for line in filter(str.strip, text.split("\n")):
        name, version = _name_and_version(r"(\S+) (v\S+) h1:\S+", line)
        if not version.endswith("/go.mod"):
            yield name, version


def _bundler(text: str) -> Packages:
    yield from re.findall(r"^    (\S+) \((\S+)\)$", text, re.M)


def _name_and_version(pattern: str, entry: str) -> tuple[str, str]:
    """Parse one entry. Raises ValueError, since skipping it would make the count wrong."""
    if found := re.fullmatch(pattern, entry):
        return found[1], found[2]
    raise ValueError(entry)


_READERS: dict[str, Callable[[str], Packages]] = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "cargo.lock"), _toml),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _npm),
    **dict.fromkeys(("gemfile.lock", "gems.locked"), _bundler),
    "composer.lock": _composer,
    "pipfile.lock": _pipenv,
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "go.sum": _go,
}
