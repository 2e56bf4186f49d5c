"""`tune --apply` and `--undo`. Each yields a line once the step that it reports is done."""

import copy
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from cavefilter import agents, config
from cavefilter.base import settings
from cavefilter.base.durable import replace_file
from cavefilter.base.settings import Settings, SettingsError
from cavefilter.install import ignoring, installs, json_edits, own_files, record, waiting
from cavefilter.install.installs import Install
from cavefilter.install.json_edits import Edit, Json
from cavefilter.model.lever import Levers
from cavefilter.model.setup import Setting
from cavefilter.store import tuned


@dataclass
class _Entry:
    """What `tune` did to one settings file."""

    project: str
    applied: float = 0
    edits: list[Edit] = field(default_factory=list)
    # As in `record.Change`, but of the file as it would be without our hooks.
    backup: str | None = None
    checksum: str = ""
    # For a project, whether compactions wait. For the user, how to take back the config key.
    waits: bool | None = None
    config: Json | None = None


def _entries() -> dict[str, _Entry]:
    try:
        return {
            path: _Entry(**{**each, "edits": [*map(Edit.from_json, each["edits"])]})
            for path, each in tuned.load().items()
        }
    except (KeyError, TypeError, ValueError):
        raise SettingsError(
            f"{tuned.path()}, the record of what `tune` changed, is damaged or from a later"
            " version. Delete it, and take those settings out yourself."
        ) from None


def _note(path: Path, entry: _Entry | None) -> None:
    files = {name: each for name, each in tuned.load().items() if name != str(path)}
    if entry:
        files[str(path)] = {**asdict(entry), "edits": [edit.as_json() for edit in entry.edits]}
    if files:
        data = json.dumps({"version": tuned.VERSION, "files": files}).encode()
        replace_file(Path(tuned.path()), data, 0o600)
    else:
        Path(tuned.path()).unlink(missing_ok=True)


class _File:
    """A settings file as two layers: our hooks, over all the rest.

    `init` keeps a copy of the lower layer. Editing that copy too lets `uninstall` and `--undo`
    each put back the same bytes, in whichever order the changes came.
    """

    def __init__(self, path: Path) -> None:
        self.current = self.lower = settings.read(path)
        change = record.changes().get(str(path))
        if change and change.checksum == record.checksum(self.current.text):
            self.lower = _copy_in(change.backup, path) or self.current

    def edited(self, edit: Callable[[Json], object]) -> tuple[str, str]:
        """The new text of the whole, and of the lower layer."""

        def rendered(layer: Settings) -> str:
            values = copy.deepcopy(layer.values)
            edit(values)
            return layer.rendered(values)

        return rendered(self.current), rendered(self.lower)

    def write(self, text: str | None, lower_text: str | None) -> None:
        """None is no file."""
        if text is None:
            os.unlink(os.path.realpath(self.current.path))
        else:
            settings.write(self.current, text)
        if self.lower is not self.current:
            backup = _back_up(replace(self.lower, text=lower_text))
            record.note(self.current.path, record.Change(backup, record.checksum(text)))


def _back_up(file: Settings) -> str | None:
    return None if file.text is None else str(record.back_up(file))


def _copy_in(backup: str | None, path: Path) -> Settings | None:
    """What `path` held, or None if the backup is lost."""
    if backup is None:
        return Settings(path, None, {})
    with suppress(SettingsError):
        if (saved := settings.read(Path(backup))).text is not None:
            return replace(saved, path=path)
    return None


class Plan:
    def __init__(self, target: Install, levers: Levers, wanted: Sequence[Setting], force: bool):
        self._target, self._levers, self._force = target, levers, force
        self._is_project = target.scope.kind == "project"
        self._file = _File(path := target.hooks.path)
        self._noted = _entries().get(str(path))
        self._entry = copy.deepcopy(self._noted) or _Entry(_project_of(target))
        if self._is_project and ignoring.is_tracked(path, target.scope.root):
            raise SettingsError(
                f"{path} is tracked by git, and these settings are for you alone. Untrack it"
                " (git rm --cached), or leave out --project."
            )
        values = self._file.current.values
        self._missing = [each for each in wanted if not json_edits.has(values, each)]
        reasons = {each: self._objection(each) for each in self._missing if not force}
        # Settings that the user has decided otherwise, each with how.
        self.refused = {each: reason for each, reason in reasons.items() if reason}
        self._missing = [each for each in self._missing if each not in self.refused]
        self._accepted = [each for each in wanted if each not in self.refused]
        self.has_changed = False

    def _objection(self, setting: Setting) -> str:
        values = self._file.current.values
        found = [] if setting.is_member else json_edits.at(values, setting)
        if found and not self._own_edit(setting):
            return f"Kept your own {setting.name}, {json.dumps(found[0])}"
        if key := self._levers.contrary(values, setting):
            name = setting.value if setting.is_member else setting.name
            return f"Left {name} alone because of your {key}"
        return ""

    def _own_edit(self, setting: Setting) -> Edit | None:
        """An earlier one in the same place, if it still stands."""
        standing = _standing(self._entry, self._file.current)
        return next((edit for edit in standing if _same_place(edit.setting, setting)), None)

    def carry_out(self, waits: bool | None, dry_run: bool) -> Iterator[str]:
        """`waits` is None if no window is set."""
        if not self._is_project and (waits or self._entry.config):
            waiting.current()  # a broken config stops us before anything is written
        if self._missing:
            yield from self._change_file(dry_run)
        elif self._accepted:
            yield f"The settings are already in {self._file.current.path}"
        for setting, reason in self.refused.items():
            forced = "turned off" if setting.is_member else f"set to {json.dumps(setting.value)}"
            yield f"{reason}. With --force it is {forced}."
        if waits is not None:
            yield from self._change_waiting(waits, dry_run)
        for problem in self._levers.overrides(str(self._file.current.path), self._accepted):
            yield f"Note: {problem}"

    def _change_file(self, dry_run: bool) -> Iterator[str]:
        file, entry, path = self._file, self._entry, self._file.current.path
        try:
            text, lower_text = file.edited(self._put)
            made = self._put(copy.deepcopy(file.current.values))
        except ValueError as error:
            raise SettingsError(f"{path}: {error}.") from None
        backup = None
        if not dry_run:
            backup = _back_up(file.current)
            if not entry.edits:
                entry.backup = _back_up(file.lower)
            is_untouched = not entry.edits or entry.checksum == record.checksum(file.lower.text)
            entry.checksum = record.checksum(lower_text) if is_untouched else ""
            for edit in made:
                # What counts is what was there before our first value.
                first = self._own_edit(edit.setting) or edit
                entry.edits = [e for e in entry.edits if not _same_place(e.setting, edit.setting)]
                entry.edits.append(first._replace(setting=edit.setting))
            if self._is_project and not ignoring.covers(path):
                _ignore(self._target, [path])
            # The record comes first: a change without one could not be taken back.
            self._save()
            try:
                file.write(text, lower_text)
            except SettingsError:
                _note(path, self._noted)
                raise
        yield f"{'Would change' if dry_run else 'Changed'} {path}:"
        yield from settings.difference(file.current, text)
        if backup:
            yield f"Saved its earlier content as {backup}"

    def _put(self, values: Json) -> list[Edit]:
        return [json_edits.put(values, setting) for setting in self._missing]

    def _change_waiting(self, waits: bool, dry_run: bool) -> Iterator[str]:
        entry, before = self._entry, replace(self._entry)
        if self._is_project:
            entry.waits = waits
            lines = [_project_waiting(waits, dry_run)] if waits != bool(before.waits) else []
        elif waits:
            entry.config, lines = waiting.turn_on(entry.config, self._force, dry_run)
        else:
            entry.config, lines = None, waiting.turn_off(entry.config, dry_run)
        if entry != before and not dry_run:
            self._save()
        yield from lines
        agent, root = self._target.agent, self._target.scope.root
        if waits and not any(
            [*installs.present(agent, root), *self._target.setup.other_sources(root)]
        ):
            yield (
                "Note: cavefilter's hooks are not installed, so a compaction cannot wait for your"
                " next message. `cavefilter init` installs them."
            )
        elif waits and config.load().is_off:
            yield "Note: cavefilter is off, so a compaction cannot wait for your next message."

    def _save(self) -> None:
        self._entry.applied, self.has_changed = time.time(), True
        _note(self._file.current.path, self._entry)


def _standing(entry: _Entry, file: Settings) -> list[Edit]:
    return [edit for edit in entry.edits if json_edits.has(file.values, edit.setting)]


def _project_of(target: Install) -> str:
    return os.path.realpath(target.scope.root) if target.scope.kind == "project" else ""


def _project_waiting(waits: bool, dry_run: bool) -> str:
    verb = "Would turn" if dry_run else "Turned"
    return f"{verb} {'on' if waits else 'off'} compaction between tasks for this project"


def _same_place(one: Setting, other: Setting) -> bool:
    return one == other if one.is_member else one.keys == other.keys


def undo(target: Install, dry_run: bool) -> Iterator[str]:
    """Yields nothing if `tune` changed nothing there."""
    path = target.hooks.path
    if not (entry := _entries().get(str(path))):
        return
    yield from _restore(target, entry, dry_run)
    yield from waiting.turn_off(entry.config, dry_run)
    if entry.waits:
        yield _project_waiting(False, dry_run)
    if not dry_run:
        _note(path, None)


def _restore(target: Install, entry: _Entry, dry_run: bool) -> Iterator[str]:
    file = _File(path := target.hooks.path)
    current = file.current

    def take_back(values: Json) -> None:
        for edit in reversed(entry.edits):
            json_edits.take_back(values, edit)

    standing = _standing(entry, current)
    if standing:
        text: str | None
        lower_text: str | None
        text, lower_text = file.edited(take_back)
        original = _copy_in(entry.backup, path)
        if original and entry.checksum == record.checksum(file.lower.text):
            take_back(values := copy.deepcopy(current.values))
            lower_text = original.text
            text = lower_text if file.lower is current else original.rendered(values)
        if not dry_run:
            with suppress(OSError):  # a full or read-only data folder must not prevent an undo
                _back_up(current)
            file.write(text, lower_text)
        verb = "Would take" if dry_run else "Took"
        yield f"{verb} back the settings of `tune` in {path}:"
        yield from settings.difference(current, text or "")
    for edit in entry.edits:
        if edit not in standing:
            name = edit.setting.value if edit.setting.is_member else edit.setting.name
            yield f"Left {name} as it is in {path}: it was changed after `tune` set it."
    if entry.project and entry.edits and not dry_run:
        _tidy(target, made_file=entry.backup is None)


def _tidy(target: Install, made_file: bool) -> None:
    left = settings.read(target.hooks.path)
    if made_file and left.text is not None:
        # Git must go on ignoring a file that we made, and `uninstall` learns that from this.
        change = record.changes().get(str(left.path))
        if not change or change.checksum != record.checksum(left.text):
            record.note(left.path, record.Change(None, ""))
    elif not target.is_present():
        _ignore(target, [])
        own_files.remove_empty_folders(left.path, target.scope.root)


def _ignore(target: Install, paths: list[Path]) -> None:
    ignoring.update(target.hooks.path.parent, [edit.path for edit in target.edits], paths)


def undo_command(target: Install, dry_run: bool) -> Iterator[str]:
    if str(target.hooks.path) not in _entries():
        yield f"Nothing to undo: `tune` has changed nothing in {target.hooks.path}"
    yield from undo(target, dry_run)
    for path, entry in _entries().items():
        if path != str(target.hooks.path) and os.path.exists(path):
            how = f"--undo --project` in {entry.project}" if entry.project else "--undo`"
            yield f"Its settings remain in {path}: run `cavefilter tune {how}."


def undo_for_uninstall(target: Install, dry_run: bool) -> Iterator[str]:
    """Trouble with these settings must not keep the hooks in place."""
    try:
        if agents.part(target.agent, "levers") and target.scope.kind != "shared":
            yield from undo(target, dry_run)
    except (SettingsError, OSError) as error:
        yield f"Could not take back what `tune` changed: {error}"
