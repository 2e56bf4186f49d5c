"""How an agent is set up, as data. `install/` backs up, writes, shows and undoes the edits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cavefilter.base.settings import Syntax, Values

# For all of a user's projects; for one checkout; for everyone who clones the project.
Kind = Literal["user", "project", "shared"]
Level = Literal["ok", "note", "fail"]
# Stands on a line of its own in an `OwnFile`, in whatever the format has for a comment.
STAMP = "Written by cavefilter, format 1, checksum "


class Scope(NamedTuple):
    kind: Kind
    root: Path  # of the current project, whatever the kind


@dataclass(frozen=True)
class Setting:
    """A value in a settings file, or with `is_member` one item of the list at that place."""

    keys: tuple[str, ...]
    value: Any
    is_member: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    def path_in(self, values: Values) -> list[Any]:
        """Return `values`, and what each of the keys leads to, as far as they go."""
        chain: list[Any] = [values]
        for key in self.keys:
            if not (isinstance(chain[-1], dict) and key in chain[-1]):
                break
            chain.append(chain[-1][key])
        return chain

    def values_in(self, values: Values) -> list[Any]:
        """Return a list of the value that stands in this place, or an empty one."""
        return self.path_in(values)[len(self.keys) :]

    def is_in(self, values: Values) -> bool:
        found = self.values_in(values)
        if self.is_member:
            return any(isinstance(each, list) and self.value in each for each in found)
        return repr(found) == repr([self.value])  # unlike ==, this tells 1 from True

    def put_into(self, values: Values) -> None:
        """Raises ValueError if something of another shape is in the way."""
        *parents, last = self.keys
        for key in parents:
            values = values.setdefault(key, {})
            if not isinstance(values, dict):
                raise ValueError(f'"{key}" must be a table of settings')
        if not self.is_member:
            values[last] = self.value
        elif isinstance(values.setdefault(last, []), list):
            values[last].append(self.value)
        else:
            raise ValueError(f'"{self.name}" must be a list')

    def collides(self, other: "Setting") -> bool:
        """Whether a file can hold only one of the two."""
        return self == other if self.is_member else self.keys == other.keys


@dataclass(frozen=True, eq=False)
class Merge:
    """Our part of a settings file that is the user's. A file has at most one."""

    path: Path
    what: str = "the hooks"
    hooks: Values | None = None  # our part of its "hooks" object
    settings: Sequence[Setting] = ()
    syntax: Syntax = "json"
    option: str = ""  # the flag of `init` that asks for this edit, if it takes one


@dataclass(frozen=True, eq=False)
class OwnFile:
    """A whole file of ours. The checksum after its STAMP tells whether the user has edited it."""

    path: Path
    text: str | None  # None if `init` does not write the file, and `uninstall` still removes it
    # Whether compaction depends on it. `init` then saves an edited copy aside, and renews it.
    is_vital: bool = False
    # What the agent may make because of it. These go when it does.
    leftovers: Sequence[Path] = ()
    option: str = ""


FileEdit = Merge | OwnFile


class Check(NamedTuple):
    level: Level
    text: str


class TrialFailed(Exception):
    """The message says which step of a round trip went wrong, and how."""


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Setup:
    """What `agents/NAME/setup` offers as SETUP. Its functions change no file of the user's."""

    title: str
    program: str  # on PATH, it shows that the agent is on this machine
    tested_version: str  # the release that the client tests run against
    folder: Callable[[], Path]  # the agent's own, which shows the same
    # The first edit holds the hooks. Shared edits hold no path of this machine.
    edits: Callable[[Scope], list[FileEdit]]
    # Tries the hooks in this file, and describes each step that worked. Raises TrialFailed.
    round_trip: Callable[[Path], Iterable[str]]
    # What the user must still do after `init`, beyond what the checks say.
    to_do: Callable[[Scope], Iterable[str]] = _nothing

    # These are given the project's root. `init` prints the checks that are not "ok".
    checks: Callable[[Path], Iterable[Check]] = _nothing
    # What cavefilter does not save on this agent.
    unsaved: Callable[[Path], Iterable[str]] = _nothing
    # Where else the agent gets our hooks from, such as a plugin: a sentence for each.
    other_sources: Callable[[Path], Iterable[str]] = _nothing
    # Each settings file with the variables that it gives to hooks. Later ones override.
    variables: Callable[[Path], Iterable[tuple[str, Values]]] = _nothing

    # For an agent with more than one way in. It also gets the client's version at our last
    # run, and the way that ran. Both are "" if nothing has run yet.
    way_in: Callable[[Path, str, str], Iterable[Check]] = _nothing
    # Flags of `init`, without their dashes, and the help for each.
    options: Mapping[str, str] = field(default_factory=dict)
