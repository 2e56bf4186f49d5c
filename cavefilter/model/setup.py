"""How an agent is set up, as data. `install/` backs up, writes, shows and undoes the edits."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

Values = dict[str, Any]
# For all of a user's projects; for one checkout; for everyone who clones the project.
Kind = Literal["user", "project", "shared"]
# Stands on a line of its own in an `OwnFile`, in whatever the format has for a comment.
STAMP = "Written by cavefilter, format 1, checksum "


class Scope(NamedTuple):
    kind: Kind
    root: Path  # of the current project, whatever the kind


class Setting(NamedTuple):
    """A value in a settings file, or with `is_member` one item of the list at that place."""

    keys: tuple[str, ...]
    value: Any
    is_member: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.keys)


@dataclass(frozen=True)
class Merge:
    """Our part of a settings file that is the user's. A file has at most one."""

    path: Path
    what: str  # such as "the hooks"
    # The values with our part. Raises ValueError, with the cause, if there is no place for it.
    add: Callable[[Values], Values]
    # The values without it, given also those from before `init`, or None if they are not known.
    remove: Callable[[Values, Values | None], Values]
    syntax: Literal["json", "json with comments", "toml"] = "json"
    option: str = ""  # the flag of `init` that asks for this edit, if it takes one


@dataclass(frozen=True)
class OwnFile:
    """A whole file of ours. The checksum after its STAMP tells whether the user has edited it."""

    path: Path
    text: str | None  # None if `init` does not write the file, and `uninstall` still removes it
    option: str = ""


FileEdit = Merge | OwnFile


class Check(NamedTuple):
    level: Literal["ok", "note", "fail"]
    text: str


class TrialFailed(Exception):
    """The message says which step of a round trip went wrong, and how."""


def _nothing(_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Setup:
    """What `agents/NAME/setup` offers as SETUP. Its functions change no file of the user's."""

    title: str
    program: str  # on PATH, it shows that the agent is on this machine
    folder: Callable[[], Path]  # the agent's own, which shows the same
    # The first edit holds the hooks. Shared edits hold no path of this machine.
    edits: Callable[[Scope], list[FileEdit]]
    # Tries the hooks in this file, and describes each step that worked. Raises TrialFailed.
    round_trip: Callable[[Path], Iterable[str]]
    # What the user must still do after `init`.
    to_do: Callable[[Scope], Iterable[str]] = _nothing

    # These are given the project's root.
    checks: Callable[[Path], Iterable[Check]] = _nothing
    # What cavefilter does not save on this agent.
    unsaved: Callable[[Path], Iterable[str]] = _nothing
    # Where else the agent gets our hooks from, such as a plugin: a sentence for each.
    other_sources: Callable[[Path], Iterable[str]] = _nothing
    # Each settings file with the variables that it gives to hooks. Later ones override.
    variables: Callable[[Path], Iterable[tuple[Path, Values]]] = _nothing

    # Flags of `init`, without their dashes, and the help for each.
    options: Mapping[str, str] = field(default_factory=dict)
    # Programs that go in the launcher's folder, by their path in it.
    scripts: Mapping[str, bytes] = field(default_factory=dict)
