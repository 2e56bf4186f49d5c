"""Shortens the plan and apply of terraform and OpenTofu. Every resource and known value stays.

# aws_eip.a will be created      ->    # aws_eip.a will be created
+ resource "aws_eip" "a" {             + resource "aws_eip" "a" {
    + arn = (known after apply)            + arn, id = (known after apply)
    + id  = (known after apply)          }
  }
"""

import re

from cavefilter.filters.base import Output, Span, counted, grouped, left_out, recognised
from cavefilter.filters.budget import first_lines
from cavefilter.filters.patterns import combined, shorten

_RULE = "─{30,}"
_READING = r"\S.*: Reading\.\.\."
_REFRESHES = {
    r"\S.*: Refreshing state\.\.\. .*": "ids of {} refreshed resources",
    r"\S.*: Read complete after \w+(?: \[id=.*)?": "ids of {} data sources",
}
# They are wrapped to the terminal's width.
_STOCK_PARAGRAPHS = (
    r"\w+ used the selected providers to generate the following execution plan\. "
    r"Resource actions are indicated with the following symbols:",
    r"Note: You didn't use the -out option to save this plan, so \w+ can't guarantee "
    r'to take exactly these actions if you run "\w+ apply" now\.',
)
_MOST_WRAPPED_LINES = 6
_UNDER_WAY = re.compile(r"(\S.*): (?:Creating|Modifying|Destroying|Still \w+ing)\.\.\.(?: \[.*)?")
_COMPLETE = re.compile(r"(\S.*): (?:Creation|Modifications|Destruction) complete after .*")
_RESOURCE = re.compile(r'.{3} (?:resource|data) "\S+" "\S+" \{')
_ACTION = re.compile(r"  # (?!\()(.{1,500}?) ((?:will|must|has|is tainted,) .*)")
_UNKNOWN = re.compile(r"( +\+ )([\w-]+) += \(known after apply\)")
_ALIGNMENT = re.compile(r"""( ++(?:[+~-] )?(?:[\w-]++|"[^"]*+")) {2,}+(= .*)""")


def compact(output: Output) -> list[Span]:
    if output.sought_words():
        return []
    lines = output.lines
    ends = ((at, line) for at, line in enumerate(lines) if " complete after " in line)
    finished = {found[1]: at for at, line in ends if (found := _COMPLETE.fullmatch(line))}
    progress = [
        Span(index, index + 1, [])
        for index, line in enumerate(lines)
        if "ing..." in line
        and (found := _UNDER_WAY.fullmatch(line))
        and finished.get(found[1], 0) > index
    ]
    by_patterns = shorten(output, drop=[_RULE], progress=[_READING], cut=_REFRESHES)
    others = [*progress, *_stock_paragraphs(lines), *by_patterns]
    spans = combined(_resources(lines), others)
    if output.may_cut and output.overflows(spans):
        return combined(_by_action(lines, output.max_size / 2), spans)
    return spans


def _by_action(lines: list[str], max_size: float) -> list[Span]:
    """A plan that the agent would truncate, as the addresses of each action, the rarest first."""
    blocks: list[re.Match[str] | str | None] = []
    for line in lines:
        is_body = line[:1] in ("", " ") or _RESOURCE.fullmatch(line)
        blocks.append(_ACTION.fullmatch(line) or ("body" if is_body and any(blocks[-1:]) else None))
    spans = []
    for start, end, run in recognised(blocks):
        actions = grouped((found[2], found[1]) for found in run if not isinstance(found, str))
        spans.append(span := Span(start, end, []))
        for action, addresses in sorted(actions.items(), key=lambda pair: len(pair[1])):
            shown = first_lines(addresses, max_size / len(actions))
            more = [left_out(f"{len(addresses) - len(shown)} more")] * (shown != addresses)
            span.lines.append(f"  # {action} ({len(addresses)}): {' '.join(shown + more)}")
        span.note_cut(f"attributes of {counted(sum(map(len, actions.values())), 'resource')}")
    return spans


def _stock_paragraphs(lines: list[str]) -> list[Span]:
    """Each goes whole or not at all, however it is wrapped."""
    return [
        Span(start, end, [])
        for start, line in enumerate(lines)
        if line.startswith(("Terraform used ", "OpenTofu used ", "Note: You didn't "))
        for end in range(start + 1, min(start + _MOST_WRAPPED_LINES, len(lines)) + 1)
        if re.fullmatch("|".join(_STOCK_PARAGRAPHS), " ".join(" ".join(lines[start:end]).split()))
        and lines[end - 1].strip()
    ]


def _resources(lines: list[str]) -> list[Span]:
    spans = []
    first_with: dict[tuple[str, ...], str] = {}
    seen: set[str] = set()
    repeated: set[str] = set()
    start = None
    for index, line in enumerate(lines):
        if index and _RESOURCE.fullmatch(line):
            start = index
        elif line == "    }" and start is not None:
            body = _body(lines[start + 1 : index])
            heading = lines[start - 1].split()
            address = heading[1] if heading[2:4] == ["will", "be"] and heading[0] == "#" else ""
            # With a second plan, an address no longer tells which resource above is meant.
            repeated.update({address} & seen)
            seen.add(address)
            twin = first_with.get(tuple(body))
            if twin and twin not in repeated and len(body) > 2:
                body = [f"      # the same {counted(len(body), 'line')} as {twin}"]
            elif address:
                first_with[tuple(body)] = address
            if body != lines[start + 1 : index]:
                spans.append(Span(start + 1, index, body))
            start = None
    return spans


def _body(lines: list[str]) -> list[str]:
    """The resource's own unknown attributes share a line, and `=` signs are not aligned."""
    body, unknown = [], []
    heredoc = False
    for line in lines:
        if heredoc:
            heredoc = not line.lstrip().startswith("EOT")
        elif (found := _UNKNOWN.fullmatch(line)) and len(found[1]) == len("      + "):
            unknown.append(found[2])
            continue
        else:
            heredoc = "<<-EOT" in line
            line = f"{found[1]} {found[2]}" if (found := _ALIGNMENT.fullmatch(line)) else line
        body.append(line)
    return [*body, f"      + {', '.join(unknown)} = (known after apply)"] if unknown else body
