import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.filters.files import grep
from tests.filters.spans import run

FILES = [
    *("a.py", "Makefile", "my notes.txt", "docs/a:b.txt", "docs/2024-01-02-notes.md", "日本.txt"),
    *(f"services/billing/internal/{name}" for name in ("a.go", "b-1-c.go", "db/c.go", "run")),
]
TEXTS = ["", "x", "\treturn compute(value)", "see b.py:12: there", "12:30 - lunch", "-- a"]
HITS = st.lists(
    st.tuples(st.sampled_from(FILES), st.integers(1, 40), st.sampled_from(TEXTS)),
    min_size=1,
    max_size=80,
    unique_by=lambda hit: hit[:2],
).map(sorted)


def hits_in(shown):
    """The (file, number, text) that a reader gets from grouped hits."""
    hits, folder, file = [], "", ""
    names = "|".join(re.escape(path[at:]) for path in FILES for at in range(len(path)))
    for line in shown:
        if match := re.fullmatch(r"([\d,]+):(.*)", line):
            hits += [(file, int(number), match[2]) for number in match[1].split(",")]
        elif line.endswith("/:"):
            folder = line[:-1]
        elif not line.startswith("["):
            base, line = (folder, line[1:]) if line.startswith(" ") else ("", line)
            if match := re.fullmatch(rf"((?:(?:{names}):\d+(?:, )?)+):(.*)", line):
                places = (place.rpartition(":") for place in match[1].split(", "))
                hits += [(base + name, int(number), match[2]) for name, _, number in places]
            else:
                file = base + re.sub(r" \(\d+\)$", "", line)
    return sorted(hits)


def printed(hits):
    return [f"{path}:{number}:{text}" for path, number, text in hits]


@given(HITS)
def test_every_hit_keeps_its_file_number_and_text(hits):
    shown, cut = run(grep, printed(hits), "grep -rn x .")
    assert (hits_in(shown), cut) == (hits, False)


@given(HITS, st.integers(10, 200))
def test_over_the_budget_every_hit_is_shown_or_counted(hits, budget):
    shown, _ = run(grep, printed(hits), "grep -rn x .", budget=budget)
    markers = [re.match(r"\[(\d+) (?:more hit|hits? in)", line) for line in shown]
    end = next((at for at, line in enumerate(shown) if "more file" in line), len(shown))
    kept = hits_in(shown[:end])
    assert set(kept) <= set(hits)
    assert len(kept) + sum(int(marker[1]) for marker in markers if marker) == len(hits)


def test_context_stays_under_its_file_and_gaps_show():
    raw = ["a-1-b.py-1-x", "a-1-b.py:2:k", "--", "a-1-b.py-8-see c.py:3: y", "a-1-b.py:9:k"]
    assert run(grep, raw, "grep -rn -B1 k .")[0] == [
        "a-1-b.py",
        "1-x",
        "2:k",
        "--",
        "8-see c.py:3: y",
        "9:k",
    ]


def test_the_grep_tool_mixes_absolute_and_relative_paths():
    raw = [
        "/home/dev/app/src/a.py-1-x",
        "src/a.py:2:k",
        "src/a.py-3-y: z",
        "/home/dev/app/src/a.py-4-",
    ]
    assert run(grep, raw, "rg")[0] == ["src/a.py", "1-x", "2:k", "3-y: z", "4-"]


def test_hits_without_a_name_are_not_put_under_another_file():
    shown, _ = run(grep, ["a.py:1:k", "a.py:2:k", "7:k"], "grep -n k a.py b.py", "grep -n k c.py")
    assert shown[-1] == "(file not named):7:k"


@pytest.mark.parametrize(
    ("commands", "raw"),
    [
        (["grep enabled app.yaml"], ["cache.enabled: true", "mail.enabled: true"]),
        (["rg enabled app.yaml"], ["cache.enabled: true", "mail.enabled: true"]),
        (["cat app.yaml", "grep -r k ."], ["cache.enabled: true", "mail.enabled: true"]),
        (["grep -r k ."], ["grep: a.bin: binary file matches", "grep: b: Permission denied"]),
        (["grep k app.log"], ["2024/03/03 09:14:00 k", "2024/03/03 09:14:07 k"]),
        (["grep -rh k ."], ["https://example.com/a", "https://example.com/b"]),
        (["go vet"], ["a.go:1: bad", "a.go:2: bad"]),
    ],
)
def test_lines_that_only_look_like_hits_stay(commands, raw):
    assert run(grep, raw, *commands)[0] == raw


@pytest.mark.parametrize(("prefix", "flags"), [("app.min.js:1:", "-rn"), ("", "")])
def test_a_very_long_line_is_clipped_around_the_match(prefix, flags):
    text = "x" * 5000 + "needle" + "y" * 5000
    (line,), cut = run(grep, [prefix + text], f"grep {flags} -i 'NEEDLE\\|pin' app.min.js")
    marker = re.compile(r"\[(\d+) characters left out\]")
    assert cut
    assert "xneedley" in line
    assert len(marker.sub("", line)) + sum(map(int, marker.findall(line))) == len(prefix + text)


def test_a_huge_search_gives_counts_for_each_folder():
    raw = [f"{top}/m{n}/f.py:{at}:k" for top in ("lib", "app") for n in range(900) for at in (1, 5)]
    shown, cut = run(grep, raw, "grep -rn k lib app", budget=500)
    assert cut
    assert "[3594 hits in 1797 more files left out]" in shown
    assert "app/… [900 entries left out]" in shown[-1]


def test_every_file_is_named_once_if_the_counts_fit():
    hits = {f"pkg/m{n}.py": 60 if n % 20 == 9 else 3 for n in range(60)}
    raw = [f"{path}:{at + 1}:k {at}" for path, count in hits.items() for at in range(count)]
    shown, _ = run(grep, raw, "grep -rn k pkg", budget=260)
    assert re.findall(r"m\d+\.py", "\n".join(shown)) == [path[4:] for path in hits]


def test_the_budget_holds_for_hits_that_messages_keep_apart():
    raw = []
    for name in "abcdefghij":
        raw += [*(f"{name}.py:{at}:value = {at}" for at in range(90)), "grep: x: Is a directory"]
    shown, _ = run(grep, raw, "grep -n value *", budget=1000)
    assert shown.count("grep: x: Is a directory") == 10
    assert len("\n".join(shown)) < 4000


def test_binary_files_that_match_are_listed():
    raw = ["Binary file a.o matches", *(f"grep: {name}.o: binary file matches" for name in "bc")]
    assert run(grep, raw, "grep -r k .")[0] == ["Binary files that match: a.o b.o c.o"]


def test_counts_over_the_budget_stay_counts():
    raw = [f"./f{number}:{0 if number % 100 else 7}" for number in range(300)]
    assert run(grep, raw, "grep -rc k .", budget=50) == (
        ["./f0 (7), ./f100 (7), ./f200 (7)", "[297 files with no hit left out]"],
        True,
    )


def test_a_name_with_a_comma_is_not_two_files():
    raw = ["a, b.txt:2:needle", "c.txt:2:needle"]
    assert run(grep, raw, "grep -rn needle")[0] == ['"a, b.txt":2, c.txt:2:needle']


def test_a_name_that_ends_in_a_colon_is_not_split():
    raw = ["src/lib/end:-1-x", "src/lib/end::2:k", "src/lib/end:-3-y"]
    assert run(grep, raw, "grep -rn -C1 k src")[0][1] == raw[1]


@pytest.mark.parametrize("command", ["grep -r backup cron", "rg backup cron", "git grep backup"])
@pytest.mark.parametrize("files", ["aa", "ab"])
def test_text_that_starts_like_a_line_number_stays_exact(command, files):
    texts = ["01:30:00 nightly backup of the database", "15:30:00 nightly backup of the database"]
    raw = [f"cron/{name}.txt:{text}" for name, text in zip(files, texts, strict=True)]
    shown, _ = run(grep, raw, command)
    assert [line.partition(":")[2] for line in shown[-2:]] == texts


def test_equal_lines_keep_their_order_within_a_file():
    raw = ["1:class A:", "5:    def run(self):", "9:class B:", "14:    def run(self):"]
    assert run(grep, raw, "grep -nE '^class |    def ' a.py")[0] == raw
    named = [f"a.py:{line}" for line in raw]
    assert run(grep, named, "grep -rn x .")[0] == ["a.py", *raw]
