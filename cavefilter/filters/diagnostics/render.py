"""Groups the diagnostics that say the same thing, and prints each message once, with every place.

Under /home/dev/shop/:
error CS0103: The name 'Log' does not exist in the current context
  Api/Refund.cs:7:9, 8:9
  Core/Cart.cs:31:5
Core/Cart.cs:6:21: error CS0029: Cannot implicitly convert type 'string' to 'int'
warning CS0169: The field … is never used
  Core/Cart.cs:4:20 'Cart._name', 5:17 'Cart._count'
"""

import re
from collections import Counter
from itertools import groupby

from cavefilter.filters.base import Finding, Output, counted, grouped, left_out
from cavefilter.filters.budget import first_lines, size_of
from cavefilter.filters.diagnostics import CONTEXT, REMARK, SOURCE, Diagnostic, Excerpt, in_frame

BLANK = "…"
_QUOTED = re.compile(r"""((?<!\w)(?:'[^']{1,200}'|"[^"]{1,200}"|`[^`]{1,200}`|‘[^‘’]{1,200}’))""")

# Source that nothing points at is the cheapest thing to lose, so it goes well before the budget.
_CONTEXT_SHARE = 0.25
_WORTH_A_CUT = 600  # characters
_KINDS_IN_OVERVIEW = 8
_PLACES_IN_OVERVIEW = 8
_MOST_OF_A_RARE_KIND = 3

_ABSOLUTE = re.compile(r"/|[A-Za-z]:[\\/]")
_SEPARATOR = re.compile(r"[\\/]")
# Characters that naming the folder must save. A relative path is usable as it stands, so it takes
# more to give that up.
_WORTH_ABSOLUTE = 40
_WORTH_RELATIVE = 240
_DEEPEST = 24


class Group:
    """One message and all its places.

    Warnings that differ only in quoted names share a group: the message has a blank for each name
    that varies, and each place gives its own. An error's message is always kept in one piece.
    """

    def __init__(self, members: list[Diagnostic]) -> None:
        self.name = " ".join([BLANK.join(_wording(members[0])), *map(str.strip, members[0].detail)])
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
    """MSBuild lists everything twice, and a C header warns once for each file that includes it.

    Elsewhere a relative path may be another package's file of the same name.
    """
    unique: dict[tuple[object, ...], Diagnostic] = {}
    for at, one in enumerate(diagnostics):
        remarks = (text for tier, text in one.excerpt if not tier)
        key = (one.path, one.position, one.message, one.tag, *one.detail, *remarks)
        unique.setdefault(key if _is_one_file(one) else (at,), one)
    return list(unique.values())


def _is_one_file(one: Diagnostic) -> bool:
    return one.is_known_file or bool(_ABSOLUTE.match(one.path))


def _wording(one: Diagnostic) -> tuple[str, ...]:
    return (one.message,) if one.fails else tuple(_QUOTED.split(one.message)[::2])


def _groups(diagnostics: list[Diagnostic]) -> list[Group]:
    """Errors first, and otherwise in the tool's order: the first error often causes the rest."""
    members = grouped(((one.fails, _wording(one), *one.detail), one) for one in diagnostics)
    return sorted(map(Group, members.values()), key=lambda group: not group.fails)


class Page:
    """One way of printing the groups, with excerpts down to the given tiers."""

    def __init__(self, groups: list[Group], error_tier: int, warning_tier: int) -> None:
        self.lines: list[str] = []
        self.findings: list[tuple[Group, Finding]] = []
        # Every diagnostic is among the findings.
        self.complete = True
        self.hidden = 0
        self.tiers = (warning_tier, error_tier)
        runs = _runs(groups)
        self.folder = _shared_folder(
            [path for run in runs for path in {m.path: 0 for g in run for m in g.members}]
        )
        if self.folder:
            self.lines.append(f"Under {self.folder}:")
        for run in runs:
            self._add_run(run)
        if self.hidden:
            self.lines.append(left_out(f"{counted(self.hidden, 'line')} of excerpts"))
        # A line that could be a search hit is only taken apart if the original can be recalled.
        self.cut = self.hidden > 0 or any(group.splits_hits() for group in groups)

    def _add_run(self, run: list[Group]) -> None:
        if len(run) > 1:
            self.lines.append(self._path(run[0].members[0]))
        for group in run:
            start = len(self.lines)
            if len(group.members) > 1:
                self._add_shared(group)
                brief = [group.message, *group.detail[:1], *self._places(group)]
            else:
                one = group.members[0]
                text = _joined(one.joint + one.message, self._tag(one))
                brief = [self._place(one) + text, *one.detail[:1]]
                self.lines.append(f"  {one.position}{text}" if len(run) > 1 else brief[0])
                self.lines += [*one.detail, *self._indented(self._excerpt(one))]
            self.findings.append((group, Finding(group.name, start, len(self.lines), brief)))

    def _add_shared(self, group: Group) -> None:
        excerpts = [self._excerpt(one) for one in group.members]
        advice = _take_shared_advice(excerpts)
        self.lines += [group.message, *group.detail, *self._indented(advice)]
        if all(excerpt == excerpts[0] for excerpt in excerpts):
            self.lines += [*self._places(group), *self._indented(excerpts[0])]
            return
        for one, value, excerpt in zip(group.members, group.values, excerpts, strict=True):
            self.lines.append("  " + _joined(self._place(one), value, self._tag(one)))
            self.lines += self._indented(excerpt)

    def _places(self, group: Group) -> list[str]:
        files: dict[tuple[str, bool], list[str]] = {}
        for one, value in zip(group.members, group.values, strict=True):
            places = files.setdefault((one.path, bool(one.position)), [])
            place = one.position if places and one.position else self._place(one)
            places.append(_joined(place, value, self._tag(one)))
        return ["  " + ", ".join(places) for places in files.values()]

    def _excerpt(self, one: Diagnostic) -> Excerpt:
        shown = [entry for entry in one.excerpt if entry[0] <= self.tiers[one.fails]]
        self.hidden += len(one.excerpt) - len(shown)
        return shown

    def _indented(self, excerpt: Excerpt) -> list[str]:
        """Below its place, so that a note about another file is not taken for a heading.

        Source that has no frame around it stays exact, since an edit may anchor on it.
        """
        lines = []
        for tier, text in excerpt:
            if tier == REMARK or ": note: " in text:
                text = "    " + text.removeprefix(self.folder)
            elif in_frame(text):
                text = "    " + text
            lines.append(text)
        return lines

    def _path(self, one: Diagnostic) -> str:
        return one.path.removeprefix(self.folder)

    def _tag(self, one: Diagnostic) -> str:
        return one.tag and f"[{one.tag.removeprefix(self.folder)}]"

    def _place(self, one: Diagnostic) -> str:
        return f"{self._path(one)}:{one.position}" if one.position else self._path(one)


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _take_shared_advice(excerpts: list[Excerpt]) -> Excerpt:
    """Removes the remarks that every excerpt ends in. A label in a frame stays with its source."""
    advice: Excerpt = []
    while all(excerpts) and all(excerpt[-1] == excerpts[0][-1] for excerpt in excerpts):
        tier, text = excerpts[0][-1]
        if tier != REMARK or in_frame(text):
            break
        advice.append((tier, text))
        for excerpt in excerpts:
            excerpt.pop()
    return advice[::-1]


def _runs(groups: list[Group]) -> list[list[Group]]:
    """Neighbouring messages that each occur once, in one file, go under that file's name."""

    def file_of(group: Group) -> str | Group:
        one, *others = group.members
        return group if others or not one.position else one.path

    return [list(run) for _, run in groupby(groups, file_of)]


def _overview(warnings: list[Group], max_size: float) -> list[str]:
    """The commonest warnings, the rarest, and where they gather. The counts add up."""
    ranked = sorted(warnings, key=lambda group: -len(group.members))
    lines = list(map(_counted, ranked[:_KINDS_IN_OVERVIEW]))
    rarest = sorted(ranked[_KINDS_IN_OVERVIEW:], key=lambda group: len(group.members))
    rare = [_counted(group) for group in rarest if len(group.members) <= _MOST_OF_A_RARE_KIND]
    rare = first_lines(rare, max_size)
    lines += rare
    if rest := sum(len(group.members) for group in rarest[len(rare) :]):
        lines.append(f"{rest}× other warnings")
    paths = [one.path for group in warnings for one in group.members]
    if len(set(paths)) > _PLACES_IN_OVERVIEW:
        paths = [path[: max(path.rfind("/"), path.rfind("\\")) + 1] or "./" for path in paths]
    busiest = dict(Counter(paths).most_common(_PLACES_IN_OVERVIEW))
    folder = _shared_folder(list(busiest))
    places = [f"{path.removeprefix(folder) or './'} {count}" for path, count in busiest.items()]
    if elsewhere := len(paths) - sum(busiest.values()):
        places.append(f"elsewhere {elsewhere}")
    lines.append(f"Warnings {f'under {folder}' if folder else 'by place'}: {', '.join(places)}")
    return [*lines, left_out(f"details of {counted(len(paths), 'warning')}")]


def _counted(group: Group) -> str:
    one, *others = group.members
    place = "" if others else f" ({':'.join(filter(None, (one.path, one.position)))})"
    return f"{len(group.members)}× {group.message}{place}"


def render(diagnostics: list[Diagnostic], output: Output) -> Page:
    """The fullest page that fits. Every error keeps its message and all its places regardless."""
    groups = _groups(diagnostics)
    # Where a path may mean several files, only the order tells whose a diagnostic is.
    relative = [one for one in diagnostics if not _is_one_file(one)]
    places = {(one.path, one.position, one.message, *one.detail) for one in relative}
    in_order = len(places) < len(relative) or (relative and output.may_span_folders())
    singles = [Group([one]) for one in diagnostics] if in_order or not output.may_cut else []
    shown = singles if in_order else groups
    page = Page(shown, CONTEXT, CONTEXT)
    if not output.may_cut:
        return Page(singles, CONTEXT, CONTEXT) if page.cut else page
    room = output.max_size
    for limit, error_tier in ((room * _CONTEXT_SHARE, SOURCE), (room, REMARK)):
        if size_of(page.lines) > limit and any(one.excerpt for one in diagnostics):
            page = _if_worth_it(Page(shown, error_tier, REMARK), page)
    warnings = [group for group in groups if not group.fails]
    if warnings and not output.fits(page.lines):
        errors = [group for group in shown if group.fails]
        short = Page(errors, SOURCE, REMARK)
        if not output.fits(short.lines):
            short = Page(errors, REMARK, REMARK)
        short.lines += _overview(warnings, room / 3)
        short.cut, short.complete = True, False
        page = _if_worth_it(short, page)
    return page


def _if_worth_it(shorter: Page, page: Page) -> Page:
    return shorter if size_of(page.lines) - size_of(shorter.lines) >= _WORTH_A_CUT else page


def _shared_folder(paths: list[str]) -> str:
    """A prefix ending in a separator, or "". A path outside it is absolute, so none is misread."""
    cuts = ((path, list(_SEPARATOR.finditer(path))[:_DEEPEST]) for path in paths)
    counts = dict(Counter(path[: slash.end()] for path, slashes in cuts for slash in slashes))
    worth = _WORTH_ABSOLUTE
    if not all(map(_ABSOLUTE.match, paths)):
        worth = _WORTH_RELATIVE
        counts = {folder: count for folder, count in counts.items() if count == len(paths)}
    savings = {folder: len(folder) * (count - 1) for folder, count in counts.items()}
    best = max(savings, key=savings.__getitem__, default="")
    # Paths that all read the same way are worth a few characters.
    whole = max((folder for folder in counts if counts[folder] == len(paths)), key=len, default="")
    if whole and savings[whole] * 1.5 >= savings[best]:
        best = whole
    return best if len(best) > 8 and savings[best] >= worth else ""
