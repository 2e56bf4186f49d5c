"""An install is our hooks for one agent in one scope. This finds, makes and removes them.

A function that changes files yields a line once the step that the line reports is done.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cavefilter import agents
from cavefilter.agents import hook_table
from cavefilter.base import places, settings
from cavefilter.base.files import read_bytes
from cavefilter.base.settings import SettingsError
from cavefilter.install import editor, gitignore, journal, launcher, own_files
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
    """Return what the user types, such as `cavefilter init --agent codex --project`."""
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
        except SettingsError:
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
            if _is_written(edit) or gitignore.is_tracked(edit.path, self.scope.root)
            if edit.path.exists() and not (self.scope.kind == "shared" and edit.path in hidden)
        ]

    def ignore(self, paths: list[Path]) -> None:
        """Have git ignore just these of the install's files."""
        gitignore.update(self.hooks.path.parent, [edit.path for edit in self.edits], paths)


def _is_written(edit: FileEdit) -> bool:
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


def install(target: Install, options: Collection[str], dry_run: bool) -> Iterator[str]:
    """Raises SettingsError, and for a file that cannot be used does so before any change."""
    edits, is_shared = _to_write(target, options), target.scope.kind == "shared"
    additions = {edit: editor.Addition(edit, "init") for edit in edits if isinstance(edit, Merge)}
    if target.hooks not in edits:
        yield f"{target.hooks.path} already has the hooks, for the whole team"
    if not launcher.is_current():
        if not dry_run:
            launcher.write()
        yield f"{'Would write' if dry_run else 'Wrote'} the launcher {launcher.path()}"
    if not dry_run and target.scope.kind != "user":
        _update_ignore_rules(target, edits)
    for edit in edits:
        if isinstance(edit, Merge):
            yield from _add(edit, additions[edit], dry_run)
            if is_shared and additions[edit].file.data is None and not dry_run:
                edit.path.chmod(0o644)
            continue
        lines = list(own_files.write(edit, dry_run, force=edit.is_vital))
        if edit is target.hooks:
            lines = lines or [f"{edit.path} already has the hooks"]
            if not dry_run:  # so that the launcher stays while these hooks do
                journal.note(edit.path, journal.Entry(None, parts={"init": journal.Part()}))
        yield from lines
    if is_shared and not dry_run:
        yield from _how_to_commit([edit.path for edit in edits], target.scope.root)


def _add(merge: Merge, addition: editor.Addition, dry_run: bool) -> Iterator[str]:
    if not addition.changes_file:
        yield f"{merge.path} already has {merge.what}"
    elif dry_run:
        yield f"Would add {merge.what} to {merge.path}:"
        yield from addition.file.difference(addition.data)
    else:
        backup = addition.carry_out()
        yield f"Added {merge.what} to {merge.path}"
        if backup:
            yield f"Saved its earlier content as {backup}"


def _to_write(target: Install, options: Collection[str]) -> list[FileEdit]:
    path, (kind, root) = target.hooks.path, target.scope
    if target.is_misplaced():
        init = command("init", target.agent)
        raise SettingsError(f"{path} is for all your projects. Go to a project, or run `{init}`.")
    edits = [edit for edit in target.edits if _is_written(edit) and edit.option in ("", *options)]
    for edit in edits:
        if isinstance(edit, OwnFile) and edit.is_vital and own_files.state(edit.path) == "not ours":
            raise SettingsError(f"{edit.path} is in the way: cavefilter did not write it.")
    if kind != "project":
        return edits
    shared = target.of_kind("shared")
    theirs = shared.files() if shared.is_present() else []
    edits = [edit for edit in edits if edit.path not in theirs]
    tracked = [edit for edit in edits if gitignore.is_tracked(edit.path, root)]
    for edit in tracked:
        if isinstance(edit, Merge) or edit is target.hooks:
            raise SettingsError(
                f"{edit.path} is tracked by git, and a project install is for you alone. Untrack"
                " it (git rm --cached), leave out --project, or use --shared for the whole team."
            )
    return [edit for edit in edits if edit not in tracked]


def _update_ignore_rules(target: Install, edits: list[FileEdit]) -> None:
    personal, paths = target.of_kind("project"), [edit.path for edit in edits]
    if target.scope.kind == "project":
        optional = [e.path for e in personal.edits if e.option and editor.is_noted(e.path, "init")]
        personal.ignore(paths + optional if paths else [])
        return
    target.hooks.path.parent.mkdir(parents=True, exist_ok=True)
    if gitignore.covers(personal.hooks.path):
        left = [e.path for e in personal.edits if _is_written(e) and e.path not in paths]
        personal.ignore([] if personal.hooks.path in paths else left)


def _how_to_commit(paths: list[Path], root: Path) -> Iterator[str]:
    yield "Commit these files. Teammates then need only cavefilter on PATH."
    for path in paths:
        if gitignore.is_ignored(path, root):
            name = path.relative_to(root).as_posix()
            yield f"git ignores {name}: add it with `git add -f`, or change your ignore rules."


def uninstall(target: Install, staying: list[Install], dry_run: bool) -> Iterator[str]:
    """Remove an install, but leave the files that the installs in `staying` use."""
    (kind, root), hooks = target.scope, target.hooks.path
    was_present = target.is_present()
    if target.is_misplaced():
        return
    kept = [
        path
        for other in staying
        if not (was_present and other.scope.kind == "project")
        for path in other.files()
    ]
    top = target.setup.folder() if kind == "user" else root
    for edit in (edit for edit in target.edits if edit.path not in kept):
        if isinstance(edit, OwnFile):
            yield from own_files.remove(edit.path, top, dry_run, edit.leftovers)
            if not dry_run and editor.is_noted(edit.path, "init"):
                journal.note(edit.path, None)
        elif editor.may_hold_ours(edit.path):
            removal = editor.Removal(edit, "init", drops_empty=kind == "shared")
            if not dry_run:
                removal.carry_out()
            if removal.changes_file:
                yield f"{'Would remove' if dry_run else 'Removed'} {edit.what} from {edit.path}"
    if dry_run:
        return
    # An agent may make git ignore its personal settings only if it creates the file itself.
    is_personal_file = hooks != target.of_kind("shared").hooks.path
    if kind == "project":
        target.ignore([hooks] if is_personal_file and editor.was_created(hooks) else [])
    if was_present:
        own_files.remove_empty_folders(hooks, top)


def remove_launcher(done: list[Install], staying: list[Install], dry_run: bool) -> Iterator[str]:
    """It stays if the hooks of another agent, project or configuration folder start it."""
    cleared = {edit.path for each in done for edit in each.edits}
    cleared -= {each.hooks.path for each in staying}
    noted = [Path(path) for path, entry in journal.entries().items() if "init" in entry.parts]
    users = [p for p in noted if p not in cleared and b"cavefilter" in read_bytes(str(p))]
    # The team's hooks need no launcher of ours, unless `init` was run for them here.
    users += [each.hooks.path for each in staying if each.scope.kind != "shared"]
    teams = {each.hooks.path: each for each in staying if each.scope.kind == "shared"}
    for path in dict.fromkeys([*users, *teams]):
        yield f"The hooks remain in {path}"
        if path in teams:
            yield (
                f"They are the team's: `{teams[path].command('uninstall')}` removes them for"
                " everyone, and `cavefilter off` stops them for you."
            )
    if not users and launcher.exists():
        if not dry_run:
            launcher.remove()
        yield f"{'Would remove' if dry_run else 'Removed'} the launcher {launcher.path()}"
