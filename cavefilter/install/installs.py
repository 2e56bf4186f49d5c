"""The agents that can be set up, and where each has the hooks."""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cavefilter import agents
from cavefilter.agents import hook_table
from cavefilter.base import places, settings
from cavefilter.install import editor, gitignore, own_files
from cavefilter.model.setup import FileEdit, Kind, Merge, OwnFile, Scope, Setup


def setups() -> dict[str, Setup]:
    modules = {agent: agents.part(agent, "setup") for agent in agents.PACKAGES}
    return {agent: module.SETUP for agent, module in modules.items() if module}


def on_this_machine() -> list[str]:
    return [
        agent
        for agent, setup in setups().items()
        if shutil.which(setup.program) or any(setup.folder().glob("*"))
    ]


def project_root() -> Path:
    return Path(places.project_of(os.getcwd()))


def command(verb: str, agent: str, kind: Kind = "user") -> str:
    """What the user types to do that."""
    flags = f" --agent {agent}" * (agent != agents.DEFAULT) + f" --{kind}" * (kind != "user")
    return f"cavefilter {verb}{flags}"


@dataclass(frozen=True)
class Install:
    """One agent in one scope, whether or not it has the hooks."""

    agent: str
    scope: Scope

    @cached_property
    def setup(self) -> Setup:
        return setups()[self.agent]

    @cached_property
    def edits(self) -> list[FileEdit]:
        return self.setup.edits(self.scope)

    @property
    def hooks(self) -> FileEdit:
        return self.edits[0]

    def command(self, verb: str) -> str:
        return command(verb, self.agent, self.scope.kind)

    def of_kind(self, kind: Kind) -> "Install":
        return Install(self.agent, Scope(kind, self.scope.root))

    def is_misplaced(self) -> bool:
        """In the home folder, a project's file can be the very one that holds the user's hooks."""
        own = self.of_kind("user").hooks.path
        return self.scope.kind != "user" and own.resolve() == self.hooks.path.resolve()

    def is_present(self) -> bool:
        path = self.hooks.path
        if self.is_misplaced():
            return False
        # Where an agent has one file for both, ours are personal if we have kept them out of git.
        is_either = self.of_kind("project").hooks.path == path == self.of_kind("shared").hooks.path
        if is_either and self.scope.kind == ("shared" if gitignore.covers(path) else "project"):
            return False
        if isinstance(self.hooks, OwnFile):
            return own_files.state(path) in ("installed", "edited")
        try:
            return bool(hook_table.own_handlers(settings.read(path, self.hooks.syntax).values))
        except settings.SettingsError:
            return editor.may_hold_ours(path)

    def outdated(self) -> list[Path]:
        """Return the vital files that are not as `init` writes them. Raises SettingsError."""
        return [edit.path for edit in self.edits if not (edit.option or _is_current(edit))]

    def files(self) -> list[Path]:
        """Return the files that it uses. One that we keep out of git is not the team's."""
        personal = self.of_kind("project")
        paths = [edit.path for edit in personal.edits]
        hidden = gitignore.listed(personal.hooks.path.parent, paths)
        return [
            edit.path
            for edit in self.edits
            if is_written(edit) or gitignore.is_tracked(edit.path, self.scope.root)
            if edit.path.exists() and not (self.scope.kind == "shared" and edit.path in hidden)
        ]

    def ignore(self, paths: list[Path]) -> None:
        """Have git ignore just these of the install's files."""
        gitignore.update(self.hooks.path.parent, [edit.path for edit in self.edits], paths)


def is_written(edit: FileEdit) -> bool:
    return isinstance(edit, Merge) or edit.text is not None


def _is_current(edit: FileEdit) -> bool:
    if isinstance(edit, OwnFile):
        return not edit.is_vital or own_files.is_current(edit)
    values = settings.read(edit.path, edit.syntax).values
    has_settings = all(setting.is_in(values) for setting in edit.settings)
    return has_settings and hook_table.is_current(values, edit.hooks or {})


def present(agent: str, root: Path) -> list[Install]:
    every = (Install(agent, Scope(kind, root)) for kind in ("user", "project", "shared"))
    return [install for install in every if install.is_present()]
