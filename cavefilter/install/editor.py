"""The one editor of settings files, for `init`, `uninstall` and `tune` alike.

It changes only our part of a file, backs the file up first, and notes the change in the journal.
"""

import copy
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cavefilter.agents import hook_table
from cavefilter.base import settings
from cavefilter.base.files import read_bytes
from cavefilter.base.settings import SettingsError, Values
from cavefilter.install import journal
from cavefilter.install.journal import Author, Edit, Entry, Part
from cavefilter.model.setup import Merge, Setting


class Change:
    """A planned change of one author's part of a file. Planning raises SettingsError."""

    def __init__(self, merge: Merge, author: Author) -> None:
        self.file = settings.read(merge.path, merge.syntax)
        self._author = author
        self._noted = journal.entries().get(str(merge.path))
        self._entry = copy.deepcopy(self._noted) or Entry(backup="")
        self.part = self._entry.parts.get(author) or Part()
        # The author's earlier edits that nobody has changed since.
        self.standing = [edit for edit in self.part.edits if edit.setting.is_in(self.file.values)]
        self.data = self.file.data

    @property
    def changes_file(self) -> bool:
        return self.data != self.file.data

    @property
    def _is_untouched(self) -> bool:
        return self._entry.checksum == journal.checksum(self.file.data)


class Addition(Change):
    """Puts the hooks and settings of `merge` into its file."""

    def __init__(self, merge: Merge, author: Author) -> None:
        super().__init__(merge, author)
        values = copy.deepcopy(self.file.values)
        try:
            if merge.hooks:
                values = hook_table.with_ours(values, merge.hooks)
            for setting in (each for each in merge.settings if not each.is_in(values)):
                self._note(Edit.over(values, setting))
                setting.put_into(values)
            # Such an item has to be the last of its list, so it moves there again.
            for setting in filter(_names_us, merge.settings):
                Edit(setting, [], len(setting.keys)).take_back(values)
                setting.put_into(values)
        except ValueError as error:
            raise SettingsError(f"{merge.path}: {error}.") from None
        if values != self.file.values:
            self.data = self.file.rendered(values)
        # Then the backup holds them too, and is not the file as it was without us.
        self._has_unnoted_hooks = (
            bool(merge.hooks and hook_table.own_handlers(self.file.values))
            and author not in self._entry.parts
        )

    def _note(self, edit: Edit) -> None:
        """A later value of ours replaces an earlier one, and keeps what that one replaced."""
        setting = edit.setting
        first = next((each for each in self.standing if each.setting.collides(setting)), edit)
        others = [each for each in self.part.edits if not each.setting.collides(setting)]
        self.part.edits = [*others, replace(first, setting=setting)]

    def carry_out(self) -> str | None:
        """Write the journal and the file. Return the path of the backup, if one was made."""
        entry, file, backup = self._entry, self.file, None
        if self.changes_file:
            if file.data is not None:
                backup = journal.back_up(file.path.name, file.data)
            if self._is_first():
                entry.backup, entry.checksum = backup, journal.checksum(file.data)
            is_exact = self._is_untouched and not self._has_unnoted_hooks
            entry.checksum = journal.checksum(self.data) if is_exact else ""
        entry.parts[self._author] = self.part
        # The journal comes first: a change without an entry could not be taken back.
        journal.note(file.path, entry)
        if self.changes_file:
            try:
                file.write(self.data)
            except SettingsError:
                journal.note(file.path, self._noted)
                raise
        return backup

    def _is_first(self) -> bool:
        """Whether nothing is left of our earlier changes, not even a file that we created."""
        if not self._noted or self.file.data is None:
            return True
        values, parts = self.file.values, self._noted.parts
        edits = (edit for part in parts.values() for edit in part.edits)
        has_hooks = "init" in parts and hook_table.own_handlers(values)
        is_changed = has_hooks or any(edit.setting.is_in(values) for edit in edits)
        return not (is_changed or self._noted.backup is None)


class Removal(Change):
    """Takes an author's part out again. With `drops_empty`, a file that is left empty goes."""

    def __init__(self, merge: Merge, author: Author, drops_empty: bool = False) -> None:
        super().__init__(merge, author)
        values = self._without_ours(merge)
        if values == self.file.values:
            return
        self.data = self.file.rendered(values)
        if self._is_last():
            self.data = self._original()
        elif drops_empty and not self._noted and self.data.strip() == b"{}":
            self.data = None
        if self.data is None and merge.path.stat().st_nlink > 1:  # its other names would keep ours
            self.data = self.file.rendered(values)

    def _without_ours(self, merge: Merge) -> Values:
        values = copy.deepcopy(self.file.values)
        noted = [edit.setting for edit in self.part.edits]
        named = [each for each in merge.settings if _names_us(each) and each.is_in(values)]
        for edit in [
            *reversed(self.part.edits),
            *(Edit(s, [], 0) for s in named if s not in noted),
        ]:
            edit.take_back(values)
        return hook_table.without_ours(values) if merge.hooks else values

    def _is_last(self) -> bool:
        """Whether the file is the original with nothing but this author's changes."""
        authors = [who for who, part in self._entry.parts.items() if part.edits or who == "init"]
        return authors == [self._author] and self._is_untouched

    def _original(self) -> bytes | None:
        """Return the content from before our first change, or `data` if its backup is lost."""
        backup, original = self._entry.backup, self._entry.original
        if backup is None:
            return None
        if os.path.exists(backup):
            return Path(backup).read_bytes()
        return self.data if original is None else original.encode("latin-1")

    def carry_out(self) -> None:
        entry, file = self._entry, self.file
        was_noted = entry.parts.pop(self._author, None) is not None
        if self.changes_file:
            with suppress(OSError):  # a full or read-only data folder must not keep us in place
                journal.back_up(file.path.name, file.data or b"")
            file.write(self.data)
            is_exact = self._is_untouched and was_noted
            entry.checksum = journal.checksum(self.data) if is_exact else ""
        if self._noted:
            # A file that we created and that stays is remembered, for git to go on ignoring it.
            is_needed = entry.parts or (entry.backup is None and self.data is not None)
            journal.note(file.path, entry if is_needed else None)


def _names_us(setting: Setting) -> bool:
    """Such a list item is ours even without the journal, as when another machine put it there."""
    return setting.is_member and "cavefilter" in str(setting.value)


def is_noted(path: Path, author: Author) -> bool:
    entry = journal.entries().get(str(path))
    return entry is not None and author in entry.parts


def was_created(path: Path) -> bool:
    """Whether the file is there, and is one that we created."""
    entry = journal.entries().get(str(path))
    return entry is not None and entry.backup is None and path.exists()


def may_hold_ours(path: Path) -> bool:
    """A file for which this is false need not even parse."""
    return is_noted(path, "init") or b"cavefilter" in read_bytes(str(path))
