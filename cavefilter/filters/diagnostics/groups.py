"""Gathers the diagnostics that say the same thing."""

from __future__ import annotations

import re

from cavefilter.filters.diagnostics.model import Diagnostic

BLANK = "…"
_QUOTED = re.compile(r"""((?<!\w)(?:'[^']{1,200}'|"[^"]{1,200}"|`[^`]{1,200}`|‘[^‘’]{1,200}’))""")


class Group:
    """One message and all its places.

    Warnings that differ only in quoted names share a group: the message has a blank for each name
    that varies, and each place gives its own. An error's message is always kept in one piece.
    """

    __slots__ = ("detail", "fails", "members", "message", "name", "values")

    def __init__(self, members: list[Diagnostic]) -> None:
        self.name = _name(members[0])
        self.members = members
        self.fails = members[0].fails
        self.detail = members[0].detail
        self.message = members[0].message
        self.values = [""] * len(members)
        if any(member.message != self.message for member in members):
            pieces = [_QUOTED.split(member.message) for member in members]
            varying = [at for at, same in enumerate(zip(*pieces, strict=True)) if len({*same}) > 1]
            self.message = "".join(
                BLANK if at in varying else piece for at, piece in enumerate(pieces[0])
            )
            self.values = [" ".join(own[at] for at in varying) for own in pieces]

    def splits_hits(self) -> bool:
        """Whether what follows `file:12:` in some line would no longer stand in one piece."""
        return len(self.members) > 1 and any(
            one.like_a_hit and (":" in one.position or one.message != self.message)
            for one in self.members
        )


def without_repeats(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """MSBuild lists everything twice, and a C header warns once for each file that includes it."""
    unique: dict[tuple[object, ...], Diagnostic] = {}
    for one in diagnostics:
        remarks = (text for tier, text in one.excerpt if not tier)
        unique.setdefault(
            (one.path, one.position, one.message, one.tag, *one.detail, *remarks), one
        )
    return list(unique.values())


def _wording(one: Diagnostic) -> tuple[str, ...]:
    return (one.message,) if one.fails else tuple(_QUOTED.split(one.message)[::2])


def _name(one: Diagnostic) -> str:
    return " ".join([BLANK.join(_wording(one)), *map(str.strip, one.detail)])


def grouped(diagnostics: list[Diagnostic]) -> list[Group]:
    """Errors first, and otherwise in the tool's order: the first error often causes the rest."""
    members: dict[tuple[object, ...], list[Diagnostic]] = {}
    for one in diagnostics:
        members.setdefault((one.fails, _wording(one), *one.detail), []).append(one)
    return sorted(map(Group, members.values()), key=lambda group: not group.fails)
