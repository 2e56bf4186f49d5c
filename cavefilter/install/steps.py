"""Installs and uninstalls. Each function yields a line once the step that it reports is done."""

from collections.abc import Collection, Iterator
from pathlib import Path

from cavefilter.base.files import read_bytes
from cavefilter.base.settings import SettingsError
from cavefilter.install import editor, gitignore, installs, journal, launcher, own_files
from cavefilter.install.installs import Install, is_written
from cavefilter.model.setup import FileEdit, Merge, OwnFile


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
        init = installs.command("init", target.agent)
        raise SettingsError(f"{path} is for all your projects. Go to a project, or run `{init}`.")
    edits = [edit for edit in target.edits if is_written(edit) and edit.option in ("", *options)]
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
        left = [e.path for e in personal.edits if is_written(e) and e.path not in paths]
        personal.ignore([] if personal.hooks.path in paths else left)


def _how_to_commit(paths: list[Path], root: Path) -> Iterator[str]:
    names = {path: path.relative_to(root).as_posix() for path in paths if root in path.parents}
    yield f"Commit {', '.join(names.values())}. Teammates then need only cavefilter on PATH."
    for path, name in names.items():
        if gitignore.is_ignored(path, root):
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
