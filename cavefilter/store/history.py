"""One row for each output, recall or injection. Rows hold names and counts, never arguments.

No text is kept just to be counted, as any output may hold a credential. A process that has a
tokenizer counts at once, and the others estimate.
"""

from __future__ import annotations

import os
from _json import encode_basestring_ascii

from cavefilter.base.files import append, decode, digest, encode, read_bytes, remove
from cavefilter.store.originals import Originals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

VERSION = 1
# The counts in a row of the kind "usage".
USAGE_FIELDS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)


def texts_key(original_id: str, shown: str) -> str:
    """The key by which `History.texts` finds a cut. One original may be shown in several ways."""
    return f"{original_id}.{digest(encode(shown), 4)}"


class History:
    def __init__(self, root: str) -> None:
        self.path = os.path.join(root, "history.jsonl")
        # Earlier releases kept texts here until they were counted.
        self.uncounted = os.path.join(root, "uncounted")
        self._root = root
        # This file says that no stored name is from an earlier release, or that they are cleaned.
        self.names_checked = os.path.join(root, "names-checked")

    def add(self, row: Mapping[str, str | float]) -> None:
        """Append a row. A failure loses only that row.

        Every row has `kind`, `time` (Unix seconds), `project`, `door` and `name` (`git status`).
          run          `before` and `after` in tokens; `filters`, comma-separated; and for a Read
                       `line_numbers`, the tokens that fewer numbers saved beyond that
          recall       `after` is what the recall printed; `name` is the command that was cut
          injected     `after` is text that we added to a conversation
          prompt       in each of `requests` requests, `before` tokens gave way to `after`
          tool_search  one more request, of `context` tokens, which added `after` tokens
          usage        the provider's counts for one request through the proxy, by their API names
        `agent` is empty where there was none, and missing where it could only be Claude Code.
        `conversation` is a hash of the session's id. Tokens are estimates unless `counted` is 1,
        but a report can count those of a row that has a key in `texts`.
        """
        fields: dict[str, str | float] = {"v": VERSION, **row}
        members = (
            f'"{name}":{encode_basestring_ascii(value) if isinstance(value, str) else value}'
            for name, value in fields.items()
        )
        try:
            if not os.path.exists(self.path):
                append(self.names_checked, b"")
            # The newline comes first, so that a row torn by a kill cannot spoil the next one.
            append(self.path, ("\n{" + ",".join(members) + "}").encode("ascii"))
        except OSError:
            pass

    def rows(self) -> Iterator[dict[str, Any] | None]:
        """Every row, oldest first, with None for a damaged one. Raises OSError if unreadable."""
        import json

        if not os.path.exists(self.path):
            return
        with open(self.path, "rb") as file:
            for line in filter(bytes.strip, file):
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError):
                    row = None
                yield row if isinstance(row, dict) else None

    def texts(self, key: str) -> tuple[str, str] | None:
        """A row's baseline and shown text, or None once they are gone."""
        original_id, is_cut, _ = key.partition(".")
        if not is_cut:
            copy = read_bytes(os.path.join(self.uncounted, os.path.basename(key)))
            header, _, body = copy.partition(b"\n")
            split = int(header) if header.isdigit() else None
            return None if split is None else (decode(body[:split]), decode(body[split:]))
        originals = Originals(self._root, max_bytes=0)
        _, shown = originals.shown(original_id) or (0, "")
        if texts_key(original_id, shown) != key:
            return None
        try:
            return decode(b"".join(originals.read(original_id))), shown
        except (OSError, ValueError):
            return None

    def drop_texts(self, key: str) -> None:
        """Delete the copy that an earlier release kept for this row, if there is one."""
        remove(os.path.join(self.uncounted, os.path.basename(key)))
