"""Drops from GitHub's API objects what is there for programs. Fields that were asked for stay.

"user": {"login": "ada", "id": 7, "gravatar_id": ""}   ->   "user": {"login": "ada"}
"""

import re
from binascii import a2b_base64

from cavefilter.filters.base import Output, counted, left_out
from cavefilter.filters.content.github_markdown import Cleaner
from cavefilter.filters.content.json_tree import (
    Items,
    Members,
    Node,
    inline,
    is_closed,
    like,
    literal_of,
    text_of,
)

_API_LINK = re.compile(r'"https://(?:api\.github\.|uploads\.github\.|[\w.-]+/api/v3/|avatars\.)')
# By a key that only such an object has: what is enough to know of one that is part of another.
_ESSENTIALS = {
    "gravatar_id": ("login",),
    "is_bot": ("login", "name"),
    "forks_url": ("full_name", "private", "fork", "default_branch"),
    "external_url": ("slug", "name"),
    "signature": ("verified", "reason"),
    "color": ("name", "description"),
}
# Values that say nothing happened.
_DEFAULTS = {
    "reactionGroups": "[]",
    "includesCreatedEdit": "false",
    "isMinimized": "false",
    "minimizedReason": '""',
    "viewerDidAuthor": "false",
    "performed_via_github_app": "null",
    "active_lock_reason": "null",
    "start_line": "null",
    "original_start_line": "null",
    "start_side": "null",
    "subject_type": '"line"',
    "gravatar_id": '""',
    "user_view_type": '"public"',
}
# A field that is left out when it only repeats another.
_TWINS = {
    "updated_at": "created_at",
    "original_commit_id": "commit_id",
    "original_position": "position",
    "original_start_line": "start_line",
    "committer": "author",
    "committedDate": "authoredDate",
}
# As many as GitHub shows above a comment.
_HUNK_LINES = 4


class Pruner:
    def __init__(self, output: Output, from_github: bool) -> None:
        self._may_cut = output.may_cut
        self._from_github = from_github or bool(output.ran("gh"))
        arguments = output.words()
        self._sent = {word.partition("body=")[2].strip() for word in arguments}
        selections = (word for word in arguments if "body=" not in word and "repos/" not in word)
        self._asked = set(re.findall(r"\w+", " ".join(selections)))
        self._cleaner = Cleaner(output.may_cut)
        self._hunks: set[str] = set()
        self._fields = 0
        self._shortened = False

    @property
    def cut(self) -> bool:
        return bool(self._fields or self._shortened or self._cleaner.cut)

    def notes(self) -> list[str]:
        fields = [left_out(counted(self._fields, "minor field"))] if self._fields else []
        return fields + self._cleaner.notes()

    def pruned(self, node: Node, parent: str | None = None) -> Node:
        """`parent` is the key that holds the node, if it is not itself an item of the answer."""
        if isinstance(node, str) or not self._from_github:
            return node
        if isinstance(node, Items):
            return like(
                node,
                [
                    self.pruned(item, parent if parent not in ("items", "repositories") else None)
                    for item in node
                ],
            )
        values = {key[1:-1]: value for key, value in reversed(node)}
        names = set(values)
        whole = "node_id" in names or sum(name.endswith("url") for name in names) >= 2
        essentials = self._essentials(node, names, parent)
        members: list[tuple[str, Node]] = []
        for key, value in node:
            name = key[1:-1]
            if name not in self._asked and is_closed(value):
                if (whole or parent) and _is_link(name, value):
                    continue
                is_minor = name not in essentials or (
                    (whole or bool(parent)) and _says_nothing(name, value, values)
                )
                if self._may_cut and is_minor:
                    self._fields += 1
                    continue
            members.append(self._member(key, value, values))
        return like(node, members)

    def _essentials(self, node: Members, names: set[str], parent: str | None) -> set[str]:
        if parent == "reactions":
            return {key[1:-1] for key, value in node if value != "0"}
        for sign, essentials in _ESSENTIALS.items() if parent else ():
            if sign in names and essentials[0] in names and node.closed:
                return set(essentials)
        return names

    def _member(self, key: str, value: Node, owner: dict[str, Node]) -> tuple[str, Node]:
        name, text = key[1:-1], text_of(value)
        if not text:
            return key, self.pruned(value, name)
        if (
            name == "content"
            and owner.get("encoding") == '"base64"'
            and (decoded := _decoded(text))
        ):
            return f"{key} (decoded)", literal_of(decoded)
        if name == "diff_hunk" and self._may_cut:
            return key, literal_of(self._hunk(text, owner))
        if name.lower().endswith("body"):
            if self._may_cut and len(text) > 80 and text.strip() in self._sent:
                self._shortened = True
                return key, literal_of(left_out(f"the {len(text)} characters that were sent"))
            lines = self._cleaner.cleaned(text.replace("\r\n", "\n").split("\n"))
            return key, literal_of("\n".join(lines))
        return key, value

    def _hunk(self, hunk: str, comment: dict[str, Node]) -> str:
        """A comment is on the last lines of its hunk, which starts as far back as the change."""
        lines = hunk.split("\n")
        first, last = comment.get("original_start_line"), comment.get("original_line")
        wanted = _HUNK_LINES
        # A reply carries the hunk of the comment that it answers.
        is_reply = comment.get("in_reply_to_id") not in (None, "null")
        if not is_reply and (span := re.fullmatch(r"(\d{1,9}) (\d{1,9})", f"{first} {last}")):
            wanted = max(wanted, int(span[2]) - int(span[1]) + 1)
        seen = hunk in self._hunks
        self._hunks.add(hunk)
        if seen:
            self._shortened = True
            return left_out(f"the same {counted(len(lines), 'line')} as above")
        # Removed lines have no number on the side that the comment is on.
        other_side = "+" if comment.get("side") == '"LEFT"' else "-"
        counting = [at for at, line in enumerate(lines) if not line.startswith(other_side)]
        start = counting[-wanted] if len(counting) > wanted else 0
        if start < 4 or "diff_hunk" in self._asked:
            return hunk
        self._shortened = True
        return "\n".join([lines[0], left_out(f"{start - 1} lines"), *lines[start:]])


def _is_link(name: str, value: Node) -> bool:
    """A link to more of the API, which follows from the ids beside it."""
    is_url = name.endswith("url") and isinstance(value, str) and bool(_API_LINK.match(value))
    return name == "_links" or (is_url and "download" not in name and name != "logs_url")


def _says_nothing(name: str, value: Node, owner: dict[str, Node]) -> bool:
    if name == "reactions":
        return isinstance(value, Members) and ('"total_count"', "0") in value
    if name in _DEFAULTS and inline(value) == _DEFAULTS[name]:
        return True
    return name in _TWINS and owner.get(_TWINS[name]) == value


def _decoded(text: str) -> str:
    try:
        decoded = a2b_base64(text.replace("\n", ""), strict_mode=True).decode()
    except ValueError:
        return ""
    return "" if "\0" in decoded else decoded
