"""Changes a JSON document in place, so that whatever did not change keeps its exact text.

The document may have comments. All are kept, also those in a part that is removed.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

SPACE = " \t\r\n"
_DECODER = json.JSONDecoder()
_STRING_OR_COMMENT = re.compile(r'"(?>[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))', re.S)


@dataclass(frozen=True)
class _Member:
    """One member of an object or array: its text is `lead + label + body + trail`."""

    lead: str
    label: str
    body: str
    trail: str
    key: str | None
    value: Any


@dataclass(frozen=True)
class _Layout:
    newline: str  # empty in a document on one line
    indent: str

    def at(self, depth: int) -> str:
        return self.newline + self.indent * depth if self.newline else ""

    def dump(self, value: Any, depth: int) -> str:
        """Give each item of a list one line, so that a hook can be read at a glance."""
        if not (self.newline and value and isinstance(value, dict | list)):
            return json.dumps(value)
        if isinstance(value, list):
            brackets, lines = "[]", list(map(json.dumps, value))
        else:
            brackets = "{}"
            lines = [f"{json.dumps(k)}: {self.dump(item, depth + 1)}" for k, item in value.items()]
        inner = ",".join(self.at(depth + 1) + line for line in lines)
        return brackets[0] + inner + self.at(depth) + brackets[1]


def uncommented(text: str) -> str:
    """`text` with spaces in place of its comments, so that all else keeps its line and column."""
    return _STRING_OR_COMMENT.sub(lambda m: re.sub(r"[^\r\n]", " ", m[0]) if m[1] else m[0], text)


def updated(text: str, value: dict[str, Any]) -> str:
    """`text`, a JSON object or blank, made to hold `value`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    plain = uncommented(text)
    if not plain.strip(SPACE):
        opening = text.rstrip(SPACE) and text.rstrip(SPACE) + newline
        return opening + _Layout(newline, "  ").dump(value, 0) + newline
    start, end = plain.index("{"), plain.rindex("}") + 1
    members, _ = _members(text[start:end])
    lead = _end_space(members[0].lead) if members else "\n  "
    layout = _Layout(newline if "\n" in lead else "", lead.rpartition("\n")[2])
    return text[:start] + _changed(text[start:end], value, layout, 0) + text[end:]


def _changed(text: str, value: Any, layout: _Layout, depth: int) -> str:
    old = json.loads(uncommented(text))
    if json.dumps(old) == json.dumps(value):  # unlike ==, right about NaN and about 1 and true
        return text
    is_alike = type(old) is type(value) and isinstance(value, dict | list)
    if not (is_alike and ((old and value) or _comments(text))):
        return layout.dump(value, depth)
    members, closing = _members(text)
    space = _end_space(members[-1].lead) if members else layout.at(depth + 1)
    last_words = closing[:-1].rstrip(SPACE)  # they stay beside the member that they follow
    parts, waiting = [], ""
    for member, part in _parts(members, value, layout, depth + 1):
        if member and part is None:
            waiting += _apart(waiting, member.lead.rstrip(SPACE), layout)
            for comment in _comments(member.label + member.body + member.trail):
                waiting += _apart(waiting, space + comment, layout)
            continue
        if not member:
            waiting, last_words = waiting + _apart(waiting, last_words, layout), ""
        lead = member.lead if member else space
        parts.append(waiting + _apart(waiting, f"{lead}{part}", layout))
        waiting = ""
    waiting += _apart(waiting, last_words, layout)
    ending = _apart(waiting, _end_space(closing[:-1]) + closing[-1], layout)
    return text[0] + ",".join(parts) + waiting + ending


def _parts(
    members: list[_Member], value: Any, layout: _Layout, depth: int
) -> Iterator[tuple[_Member | None, str | None]]:
    """Each old or new member with its text after the lead, or with None if it goes."""
    if isinstance(value, dict):
        last = {member.key: member for member in members}  # of duplicates, the last one counts
        for m in members:
            if m.key in value:
                body = _changed(m.body, value[m.key], layout, depth) if m is last[m.key] else m.body
            yield m, m.label + body + m.trail if m.key in value else None
        for key in (key for key in value if key not in last):
            yield None, f"{json.dumps(key)}: {layout.dump(value[key], depth)}"
        return
    for item in value:
        index = next((n for n, member in enumerate(members) if member.value == item), None)
        if index is None:
            yield None, json.dumps(item)
        else:
            yield from ((member, None) for member in members[:index])
            yield members[index], members[index].body + members[index].trail
            members = members[index + 1 :]
    yield from ((member, None) for member in members)


def _comments(text: str) -> list[str]:
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def _end_space(text: str) -> str:
    return text[len(text.rstrip(SPACE)) :]


def _apart(comments: str, text: str, layout: _Layout) -> str:
    """`text`, on a new line if `comments` would swallow it."""
    is_open = comments and _comments(comments)[-1].startswith("//")
    is_swallowed = is_open and text and not text.lstrip(" \t").startswith(("\r", "\n"))
    return (layout.newline or "\n") + text if is_swallowed else text


def _members(text: str) -> tuple[list[_Member], str]:
    """The members of a valid object or array, and its closing bracket with the space before."""
    members: list[_Member] = []
    plain, position = uncommented(text), 1
    while plain[start := _skip(plain, position)] not in "]}":
        key, body_start = None, start
        if text[0] == "{":
            key, key_end = _DECODER.raw_decode(plain, start)
            body_start = _skip(plain, _skip(plain, key_end) + 1)
        value, end = _DECODER.raw_decode(plain, body_start)
        lead, label = text[position:start], text[start:body_start]
        after = _skip(plain, end)
        trail, position = (text[end:after], after + 1) if plain[after] == "," else ("", end)
        members.append(_Member(lead, label, text[body_start:end], trail, key, value))
    return members, text[position:]


def _skip(text: str, position: int) -> int:
    while text[position] in SPACE:
        position += 1
    return position
