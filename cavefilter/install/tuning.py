"""Carries out `tune --apply` and `--undo`. Each line of output is yielded after its step."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from cavefilter import agents, config
from cavefilter.base.settings import SettingsError
from cavefilter.config import editing
from cavefilter.install import editor, gitignore, installs, journal, own_files
from cavefilter.install.installs import Install
from cavefilter.install.journal import WAITING
from cavefilter.model.setup import Merge, Setting
from cavefilter.model.tuning import Tuning

_FOR_PROJECT = "compaction between tasks for this project"


class Plan:
    """The settings that `tune --apply` is about to make. Planning raises SettingsError."""

    def __init__(self, target: Install, wanted: Mapping[str, object], force: bool) -> None:
        self._target, self._force = target, force
        self._path, self._is_project = target.hooks.path, target.scope.kind == "project"
        journal.load()  # without a journal, nothing could be taken back
        if self._is_project and gitignore.is_tracked(self._path, target.scope.root):
            raise SettingsError(
                f"{self._path} is tracked by git, and these settings are for you alone. Untrack it"
                " (git rm --cached), or leave out --project."
            )
        merge = Merge(self._path, settings=[Setting((key,), wanted[key]) for key in wanted])
        # The settings that the user has set to something else, each with that value.
        self._refused = {} if force else _users_own(merge, "tune")
        accepted = [each for each in merge.settings if each not in self._refused]
        self.accepted = {each.name: each.value for each in accepted}
        self._addition = editor.Addition(Merge(self._path, settings=accepted), "tune")
        self.has_changed = False

    def carry_out(self, waits: bool | None, dry_run: bool) -> Iterator[str]:
        """`waits` says whether compactions wait between tasks. It is None if no window is set."""
        addition, part = self._addition, self._addition.part
        # This is planned first, so that a broken config stops us before anything is written.
        waiting, lines = (None, []) if waits is None else self._plan_waiting(waits, dry_run)
        if self._is_project and waits is not None:
            is_switched, part.waits = waits != part.waits, waits
        else:
            is_switched = waiting is not None and waiting.changes_file
        backup = None
        if (addition.changes_file or is_switched) and not dry_run:
            part.applied, self.has_changed = time.time(), True
            if self._is_project:
                part.project = os.path.realpath(self._target.scope.root)
                if addition.changes_file and not gitignore.covers(self._path):
                    self._target.ignore([self._path])
            backup = addition.carry_out()
        if addition.changes_file:
            yield f"{'Would change' if dry_run else 'Changed'} {self._path}:"
            yield from addition.file.difference(addition.data)
        elif self.accepted:
            yield f"The settings are already in {self._path}"
        if backup:
            yield f"Saved its earlier content as {backup}"
        yield from (_kept(setting, own, self._path) for setting, own in self._refused.items())
        if waiting and waiting.changes_file and not dry_run:
            with editing.locked():
                waiting.carry_out()
        yield from lines
        if waits:
            yield from self._obstacle_to_waiting()
        client: Tuning = agents.part(self._target.agent, "tuning")
        for problem in client.overrides(str(self._path), self.accepted):
            yield f"Note: {problem}"

    def _plan_waiting(
        self, waits: bool, dry_run: bool
    ) -> tuple[editor.Addition | editor.Removal | None, list[str]]:
        """Return the change to the user's config, if any, and what to say about it."""
        if self._is_project:
            is_changed = waits != bool(self._addition.part.waits)
            return None, [_switched(waits, dry_run, _FOR_PROJECT)] * is_changed
        merge = _config()
        if waits and not self._force and (own := _users_own(merge, "waiting")):
            return None, [_kept(WAITING, own[WAITING], merge.path)]
        if not (waits or editor.is_noted(merge.path, "waiting")):
            return None, []
        change = editor.Addition(merge, "waiting") if waits else editor.Removal(merge, "waiting")
        return change, [_switched(waits, dry_run, merge.what)] * change.changes_file

    def _obstacle_to_waiting(self) -> Iterator[str]:
        agent, root = self._target.agent, self._target.scope.root
        if not any([*installs.present(agent, root), *self._target.setup.other_sources(root)]):
            yield (
                "Note: cavefilter's hooks are not installed, so a compaction cannot wait for your"
                " next message. `cavefilter init` installs them."
            )
        elif config.load().is_off:
            yield "Note: cavefilter is off, so a compaction cannot wait for your next message."


def _config() -> Merge:
    path = Path(config.config_path())
    return Merge(path, f"{WAITING.name} in {path}", settings=[WAITING], syntax="toml")


def _users_own(merge: Merge, author: journal.Author) -> dict[Setting, str]:
    """Return the settings for which the file has another value that we did not put there."""
    now = editor.Change(merge, author)
    ours = [edit.setting.keys for edit in now.standing]
    return {
        setting: json.dumps(value, default=str)
        for setting in merge.settings
        if not (setting.is_member or setting.keys in ours or setting.is_in(now.file.values))
        for value in setting.values_in(now.file.values)
    }


def _kept(setting: Setting, own: str, path: Path) -> str:
    forced = f"With --force it is set to {json.dumps(setting.value)}."
    return f"Kept your own {setting.name}, {own}, in {path}. {forced}"


def _switched(is_on: bool, dry_run: bool, what: str) -> str:
    return f"{'Would turn' if dry_run else 'Turned'} {'on' if is_on else 'off'} {what}"


def _undo(target: Install, dry_run: bool) -> Iterator[str]:
    """Take back the settings of `tune`. Yield nothing if it changed nothing there."""
    path = target.hooks.path
    journal.load()  # raises if the journal is damaged
    if not editor.is_noted(path, "tune"):
        return
    removal = editor.Removal(Merge(path), "tune")
    if target.scope.kind == "user" and editor.is_noted((merge := _config()).path, "waiting"):
        waiting = editor.Removal(merge, "waiting")
        if not dry_run:
            with editing.locked():
                waiting.carry_out()
        yield from [_switched(False, dry_run, merge.what)] * waiting.changes_file
    if not dry_run:
        removal.carry_out()
        if removal.part.project and not (target.is_present() or editor.was_created(path)):
            target.ignore([])
            own_files.remove_empty_folders(path, target.scope.root)
    if removal.changes_file:
        yield f"{'Would take' if dry_run else 'Took'} back the settings of `tune` in {path}:"
        yield from removal.file.difference(removal.data)
    for setting in (edit.setting for edit in removal.part.edits if edit not in removal.standing):
        name = setting.value if setting.is_member else setting.name
        yield f"Left {name} as it is in {path}: it was changed after `tune` set it."
    if removal.part.waits:
        yield _switched(False, dry_run, _FOR_PROJECT)


def undo_command(target: Install, dry_run: bool) -> Iterator[str]:
    tuned = {path: e.parts["tune"] for path, e in journal.load().items() if "tune" in e.parts}
    if not tuned.pop(str(target.hooks.path), None):
        yield f"Nothing to undo: `tune` has changed nothing in {target.hooks.path}"
    yield from _undo(target, dry_run)
    for path, part in tuned.items():
        if os.path.exists(path):
            how = f"--undo --project` in {part.project}" if part.project else "--undo`"
            yield f"Its settings remain in {path}: run `cavefilter tune {how}."


def undo_for_uninstall(target: Install, dry_run: bool) -> Iterator[str]:
    """Undo `tune`, and only report a failure, so that the hooks are still removed."""
    try:
        if agents.part(target.agent, "tuning") and target.scope.kind != "shared":
            yield from _undo(target, dry_run)
    except (SettingsError, OSError) as error:
        yield f"Could not take back what `tune` changed: {error}"
