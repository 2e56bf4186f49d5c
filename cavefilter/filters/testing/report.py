"""What a runner's parser says about each line of a test report. Other lines stay unclaimed.

A parser is a function that takes a `Report`. `@parser` makes a filter of it, which runs it on an
output, and on each task's share of that where a launcher such as turbo labels the lines.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from cavefilter.filters import failures
from cavefilter.filters.base import Argv, FailedTest, Finding, Output, Span, counted, left_out
from cavefilter.filters.testing.failure import Failure, indent_of, lay_out

_COUNT = re.compile(r"(?<![\d.])(\d{1,9}) ([a-z]+)")
_LONGEST_LINE = 4000
# With more failures than this, a pattern names a suite rather than tests.
_MOST_ASKED = 5

_LABEL = re.compile(
    # A level, a worker or a time changes within one task's output, and so is no label.
    r"(?!\[(?:INFO|WARN|WARNING|ERROR|DEBUG|gw\d+|[\dT-]*+[:.][\d:.Z-]++)\]|[\dT-]++:\d)"
    r"(?:\[[\w:./@-]{1,60}+\]"  # mise, concurrently
    r"|[\w@/.-]{1,80}+:[a-z][\w-]*+:(?>[a-z][\w-]*+:)*+"  # turbo
    r"|[\w@/.-]{1,80}+ (?:test|check|e2e|ci)[\w-]*+:(?>[\w-]++:)*+"  # pnpm -r
    r"|[\w.-]{1,80}+ ++\|)(?= |$)"  # docker compose
)
_FEWEST_LINES = 3

# Flags whose value is a part of a test's name, by the programs that have them.
_FLAGS = {
    "-k": ("pytest", "py.test", "unittest", "manage.py", "tox", "nox"),
    "-t": ("jest", "vitest", "bun", "npm", "pnpm", "yarn"),
    "-g": ("playwright", "npm", "pnpm", "yarn"),
    "-R": ("ctest",),
    "-E": ("cargo",),
    "-e": ("rspec",),
    "--example": ("rspec",),
    "--filter": ("dotnet", "deno"),
}
_UNMISTAKABLE = (
    "-run", "-test.run", "--testNamePattern", "--test-name-pattern", "--tests",
    "--tests-regex", "-Dtest",
)  # fmt: skip
_CARGO_VALUES = ("-p", "--package", "--test", "--bin", "--features", "-F", "--profile", "--skip")
_WORD = re.compile(r"(\bnot |!)?([^\W_]\w++)")
_OPERATORS = ("and", "or", "not", "test", "tests", "test_", "run", "fullyqualifiedname", "name")
# A pattern that matches more than this names a suite, whose further tests are counted.
_MOST_MATCHES = 30
_MOST_PER_WHOLE_NAME = 5


def counts_in(text: str) -> dict[str, int]:
    """{"failed": 2, "passed": 5} for "2 failed, 5 passed"."""
    return {word: int(number) for number, word in _COUNT.findall(text)}


class _Selection:
    """Which tests a command line names. The agent asked about those, so they stay visible."""

    def __init__(self, commands: Sequence[Argv]) -> None:
        patterns = (pattern for argv in commands if argv for pattern in _patterns(argv))
        words = (found for pattern in patterns for found in _WORD.findall(pattern.lower()))
        self._words = {word for negated, word in words if not negated}.difference(_OPERATORS)
        self._whole = dict.fromkeys(self._words, _MOST_PER_WHOLE_NAME)
        self._matches = 0

    def names(self, test: str) -> bool:
        test = test.lower()
        return any(word in test for word in self._words)

    def keeps(self, test: str) -> bool:
        """Asked once for each passing test. One named in full is kept however late it comes."""
        if not self.names(test):
            return False
        self._matches += 1
        if self._matches <= _MOST_MATCHES:
            return True
        last = re.split(r"\W", test.lower().partition("[")[0])[-1]
        self._whole[last] = self._whole.get(last, 0) - 1
        return self._whole[last] >= 0


def _patterns(argv: Argv) -> Iterator[str]:
    program = argv[0]
    flags = {*_UNMISTAKABLE, *(flag for flag, programs in _FLAGS.items() if program in programs)}
    is_cargo = argv[:2] in (("cargo", "test"), ("cargo", "t"), ("cargo", "nextest"))
    for at, word in enumerate(argv[1:], 1):
        flag, _, value = word.partition("=")
        if argv[at - 1] in flags:
            yield word
        elif flag in flags or (flag == "--grep" and program != "git"):
            yield value or ("".join(argv[at + 1 : at + 2]) if flag == "--grep" else "")
        elif word.startswith("-") or argv[at - 1] in ("--deselect", *_CARGO_VALUES):
            continue
        elif "::" in word or (is_cargo and at > 1):
            yield word.partition("[")[0].rpartition("::")[2] or word
        elif program == "unittest" and "." in word and not word.endswith(".py"):
            # The last part of `package.module` is no test, and that of `Class.method` is.
            owner, _, last = word.rpartition(".")
            if last[:1].isupper() or owner.rpartition(".")[2][:1].isupper():
                yield last


class Report:
    def __init__(self, lines: list[str], output: Output) -> None:
        self.lines = lines
        self.output = output
        # What stands in place of each claimed line.
        self.shown: dict[int, list[str]] = {}
        # What a test printed. No pattern matches these lines, however like the runner's they look.
        self.quoted: set[int] = set()
        self.cuts: set[int] = set()
        self.findings: dict[int, list[FailedTest]] = {}
        self.failures: dict[int, Failure] = {}
        self.last_verdict: int | None = None
        self.checked = 0
        # False once anything shows that tests did not run, or that a failure is not in the text.
        self.whole = True
        # The names of the failures since the last verdict.
        self.failing: set[str] = set()
        # The tests that were seen to pass, named as their failures would be.
        self.passes: set[str] = set()
        # The lines of passing tests that the command names, or that needed a retry.
        self.pinned: set[int] = set()
        self._selection = _Selection(output.commands)
        self._tallies: dict[str, tuple[int, int]] = {}

    def line(self, at: int) -> str:
        """The line at a row, or "" beyond either end."""
        return self.lines[at] if 0 <= at < len(self.lines) else ""

    def match(self, pattern: re.Pattern[str], at: int) -> re.Match[str] | None:
        if not 0 <= at < len(self.lines) or at in self.quoted:
            return None
        return pattern.match(self.lines[at]) if len(self.lines[at]) <= _LONGEST_LINE else None

    def matches(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        return filter(None, (self.match(pattern, at) for at in range(len(self.lines))))

    def has(self, *patterns: re.Pattern[str]) -> bool:
        return any(any(self.matches(pattern)) for pattern in patterns)

    def unclaimed(self) -> Iterator[tuple[int, str]]:
        """Walks the lines, skipping those that are claimed on the way."""
        for at, line in enumerate(self.lines):
            if at not in self.shown and len(line) <= _LONGEST_LINE:
                yield at, line

    def next_text(self, at: int) -> int:
        """The first line below `at` that is not blank, or the end."""
        return self.find(lambda row: self.lines[row].strip(), at + 1)

    def find(self, is_it: Callable[[int], object], start: int) -> int:
        """The first row from `start` on for which `is_it` holds, or the end."""
        return next(filter(is_it, range(start, len(self.lines))), max(start, len(self.lines)))

    def until(self, pattern: re.Pattern[str], start: int) -> int:
        """The first line from `start` on that matches, or the end."""
        return self.find(lambda at: self.match(pattern, at), start)

    def past(self, pattern: re.Pattern[str], start: int) -> int:
        """The first line from `start` on that does not match, or the end."""
        return self.find(lambda at: not self.match(pattern, at), start)

    def indented(self, start: int, deeper_than: int) -> int:
        """The end of the indented block at `start`, less its trailing blank lines."""
        end = start
        for at in range(start, len(self.lines)):
            if self.lines[at].strip():
                if indent_of(self.lines[at]) <= deeper_than:
                    break
                end = at + 1
        return end

    def flagged(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.output.words())

    def is_bulky(self, rows: list[int], share: float) -> bool:
        size = sum(len(self.lines[at]) + 1 for at in rows)
        return size > self.output.max_size * share

    def replace(self, at: int, *lines: str) -> None:
        self.shown[at] = list(lines)

    def drop(self, start: int, end: int | None = None) -> None:
        """For boilerplate, and for what is said again elsewhere."""
        for at in range(start, start + 1 if end is None else end):
            self.shown[at] = []

    def cut(self, noun: str, start: int, end: int | None = None, count: int = 1) -> bool:
        """Leaves out lines that hold `count` of `noun`, if cuts are allowed."""
        if not self.output.may_cut:
            return False
        self.drop(start, end)
        self.cuts.add(start)
        first, total = self._tallies.get(noun, (start, 0))
        self._tallies[noun] = (min(first, start), total + count)
        return True

    def passed(
        self, name: str, start: int, end: int | None = None, title: str = "", noun: str = "test"
    ) -> bool:
        """Count a test in place of its lines, unless they have to stay. See `is_notable`."""
        self.passes.add(name)
        if self.is_notable(title or name, start, end, has_failed=name in self.failing):
            return False
        return self.cut(f"passing {noun}", start, end)

    @cached_property
    def retried(self) -> dict[int, str]:
        """The names of the tests that were run again, by the row that says so."""
        text = "\n".join(self.lines).lower()
        kinds = (failures.Kind.RETRIED,)
        has_any = any(word in text for word in failures.search_words(failures.SURE, kinds))
        found = (failures.match(line, kinds=kinds) for line in self.lines) if has_any else ()
        return {at: match[1]["test"] for at, match in enumerate(found) if match}

    @cached_property
    def _retried_titles(self) -> set[str]:
        return set(self.retried.values())

    def is_notable(
        self, title: str, start: int, end: int | None = None, has_failed: bool = False
    ) -> bool:
        """Keep the lines of a pass if the command names its `title`, or it needed a retry."""
        is_retry = has_failed or start in self.retried or title in self._retried_titles
        if not (is_retry or self._selection.keeps(title)):
            return False
        for at in range(start, start + 1 if end is None else end):
            self.replace(at, self.lines[at])
            self.pinned.add(at)
        return True

    def list_passes(self, passes: list[tuple[int, str]], form: str, total: int | None) -> None:
        """For `scope::name` ids. Where they may not be cut, neighbours share a line and a scope.

        If there are more than the runner's `total`, a test printed some, and all stay.
        """
        if total is not None and len(passes) > total:
            return
        lists: dict[int, list[str]] = {}
        names: list[str] = []
        last, scope = -2, ""
        for at, test in passes:
            if self.passed(test, at):
                continue
            own_scope = test.partition("[")[0].rpartition("::")[0]
            if own_scope == scope and at == last + 1:
                names.append(test.removeprefix(f"{scope}::"))
                self.drop(at)
            else:
                names = lists[at] = [test]
            last, scope = at, own_scope
        for at, names in lists.items():
            self.replace(at, form.format(", ".join(names)))

    def fail(self, start: int, end: int, failure: Failure) -> None:
        self.drop(start, end)
        self.failures[start] = failure
        self.failing.add(failure.name)

    def verdict(self, at: int, passed: int, failed: int, text: str | None = None) -> None:
        """The tool's own count for everything since its last one."""
        self.replace(at, self.lines[at] if text is None else text)
        self.whole &= failed == len(self.failing)
        self.checked += passed + failed
        self.last_verdict = at
        self.failing = set()

    def expect_no_bail(self, *flags: str) -> None:
        """With one of these flags, a run ends at a failure and does not always say so."""
        self.whole &= not (self.failures and self.flagged(*flags))

    def expect_status(self) -> None:
        """For tools with a verdict for each package: a pipe may have hidden whole packages."""
        status = self.output.exit_code
        self.whole &= status is not None and bool(status) == bool(self.failures)

    def end_run(self) -> None:
        """Says how much was cut, in the place where it began."""
        for noun, (first, total) in self._tallies.items():
            if total:
                self.shown[first].append(left_out(counted(total, noun)))
        self._tallies = {}

    def finish(self) -> None:
        self.end_run()
        self.whole &= self.last_verdict is not None and not self.failing
        self.whole &= not self.output.selection_may_vary()
        self._drop_blank_lines()
        asked = [one for one in self.failures.values() if self._selection.names(one.name)]
        for failure in asked if len(asked) <= _MOST_ASKED else ():
            failure.asked = True
        sections: dict[int, list[Failure]] = {}
        section: list[Failure] | None = None
        for at in range(len(self.lines)):
            if at in self.failures:
                section = sections.setdefault(at, []) if section is None else section
                section.append(self.failures[at])
            elif self.shown.get(at) != []:
                # A failure never moves past a line that may be its heading.
                section = None
        layouts = lay_out(list(sections.values()), self.output.max_size, self.output.may_cut)
        for at, layout in zip(sections, layouts, strict=True):
            self.shown[at] = layout.lines
            self.findings[at] = layout.findings
            if layout.cut:
                self.cuts.add(at)

    def _drop_blank_lines(self) -> None:
        rows = range(len(self.lines))
        for order, step in ((rows, -1), (rows[::-1], 1)):
            for at in order:
                if at not in self.shown and at + step in self.shown and not self.lines[at].strip():
                    self.drop(at)


class _Stream:
    """A report, with the label and the place in the output of each of its lines."""

    def __init__(self, output: Output, label: str, rows: Sequence[int]) -> None:
        self.label = label
        self.rows = rows
        # Padding changes with the other tasks' names, so it is no part of a test's name.
        self.task = " ".join([*label.split(), ""])
        self.report = Report([output.lines[row][len(label) :] for row in rows], output)

    def add_to(self, span: Span, findings: list[Finding], at: int) -> None:
        offset = len(span.lines)
        span.lines += [self.label + line for line in self.report.shown[at]]
        span.end += 1
        span.cut |= at in self.report.cuts
        span.pinned |= at in self.report.pinned
        for finding in self.report.findings.get(at, ()):
            finding.name, finding.stem = self.task + finding.name, self.label + finding.stem
            finding.start, finding.end = finding.start + offset, finding.end + offset
            finding.brief = [self.label + line for line in finding.brief]
            findings.append(finding)


def _labelled(output: Output, plain: Report) -> list[_Stream]:
    rows: dict[str, list[int]] = {}
    for at, line in enumerate(output.lines):
        if at not in plain.shown and (found := _LABEL.match(line)):
            rows.setdefault(found[0] + " ", []).append(at)
    return [_Stream(output, label, own) for label, own in rows.items() if len(own) >= _FEWEST_LINES]


def parser(parse: Callable[[Report], None]) -> Callable[[Output], list[Span]]:
    return partial(_spans_of, parse)


def _spans_of(parse: Callable[[Report], None], output: Output) -> list[Span]:
    plain = _Stream(output, "", range(len(output.lines)))
    parse(plain.report)
    labelled = _labelled(output, plain.report)
    for stream in labelled:
        parse(stream.report)
    streams = [stream for stream in (plain, *labelled) if stream.report.shown]
    owners: dict[int, tuple[_Stream, int]] = {}
    for stream in streams:
        stream.report.finish()
        owners.update({stream.rows[at]: (stream, at) for at in stream.report.shown})
    if labelled and streams and streams != [plain]:
        # One task's verdict says nothing of the tasks that a pipe hid.
        streams[0].report.whole &= output.exit_code is not None
    whole = all(stream.report.whole for stream in streams)
    spans: list[Span] = []
    findings: list[Finding] = []
    for row in sorted(owners):
        stream, at = owners[row]
        if not spans or spans[-1].end != row:
            findings = []
            spans.append(Span(row, row, [], findings=findings))
        stream.add_to(spans[-1], findings, at)
        if whole and stream is streams[-1] and at == stream.report.last_verdict:
            spans[-1].checked = sum(each.report.checked for each in streams)
            spans[-1].passed = {each.task + name for each in streams for name in each.report.passes}
    return spans
