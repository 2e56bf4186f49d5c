"""What a shortened result must hold, so that the agent need not ask again and is not misled."""

import random
import re

import pytest

from cavefilter.api import compact
from cavefilter.filters.content.html import as_text
from tests.filters.spans import run
from tests.filters.test_diff import edited, git_diff, numbered, text


def shown(name, lines, *commands, **options):
    return run(name, lines, *commands, **options)[0]


def test_every_hunk_keeps_its_heading_and_the_nearest_text(tmp_path):
    old = ["class Cart(Base):", *numbered(20), "", "    total = 0", "", *numbered(9, "other")]
    raw = git_diff(tmp_path, {"f": text(old)}, {"f": text(edited(old, 8, 22))})
    result = shown("diff", raw, "git diff")
    at = result.index("-    total = 0")
    assert result[at - 3 : at] == ["@@ +21 @@ class Cart(Base):", f" {old[20]}", " "]
    assert result[1] == "@@ +8 @@ class Cart(Base):"


@pytest.mark.parametrize("distance", [-3, -2, 2, 3])
@pytest.mark.parametrize(
    "declaration",
    [
        *("async def pay(self):", "pub(crate) fn pay(&self) -> u8 {", "public int Pay(int n)"),
        *("pay(amount: number): void {", "const pay = async () => {", "void Cart::pay(int n)"),
        *('it("pays", () => {', "payment:", '"scripts": {', "[tool.pay]", "func (c *C) Pay() {"),
        *("pay: async (cart) => {", "private pay = (n) => {", "constructor(", ".pay > a {"),
    ],
)
def test_a_declaration_in_the_context_stays(tmp_path, declaration, distance):
    old = numbered(20)
    old[10 + distance] = f"  {declaration}"
    raw = git_diff(tmp_path, {"f": text(old)}, {"f": text(edited(old, 10))})
    result = shown("diff", raw, "git diff")
    assert f"   {declaration}" in result
    assert "context line" in result[-2]


def test_the_rest_of_a_split_hunk_is_headed_by_the_method_that_it_is_in(tmp_path):
    old = ["class Cart:", *numbered(9), "    def pay(self):", *numbered(9, "a_much_longer_name")]
    raw = git_diff(tmp_path, {"f": text(old)}, {"f": text(edited(old, 11, 18))})
    headings = [line for line in shown("diff", raw, "git diff") if line.startswith("@@")]
    assert headings == ["@@ +11 @@ class Cart:", "@@ +18 @@ def pay(self):"]


def test_all_headers_have_counts_or_none(tmp_path):
    old = {name: text(numbered(9, name)) for name in "fgh"}
    raw = git_diff(tmp_path, old, {name: text(edited(numbered(9, name), 4)) for name in old})
    for lines, commands, expected in (
        (raw.splitlines(), ["git diff"], " +1 -1"),
        (raw.splitlines()[:-2], ["git diff", "head -37"], ""),
    ):
        headers = [line for line in shown("diff", lines, *commands) if line.startswith("diff ")]
        assert headers == [f"diff {name}{expected}" for name in old]


@pytest.mark.parametrize(("count", "is_cut"), [(190, False), (230, False), (300, True)])
def test_hits_are_cut_only_where_that_saves_a_third(count, is_cut):
    hits = [f"{100 + n}:    def method_number_{100 + n}(self, value):" for n in range(count)]
    assert run("grep", hits, "grep -n def fields.py")[1] == is_cut
    assert run("grep", hits, "grep -n def fields.py", room=7000)[1]


@pytest.mark.parametrize("prefix", ["", "ci.log:"])
def test_a_search_of_a_log_keeps_failures_and_rare_lines_before_repeats(prefix):
    hits = [f"{prefix}{n}:2026-03-02T09:00:00.1Z   token: ***" for n in range(1, 900)]
    hits[500] = f"{prefix}501:2026-03-02T09:00:00.1Z FAILED: build/cart.o"
    hits[700] = f"{prefix}701:2026-03-02T09:00:00.1Z the token has expired"
    result = shown("grep", hits, "grep -nE 'token|FAILED' ci.log", budget=200)
    kept = [line for line in result if re.match(r"\d+:", line)]
    assert {hits[at].removeprefix(prefix) for at in (500, 700, -1)} <= set(kept)
    assert kept == sorted(kept, key=lambda line: int(line.partition(":")[0]))
    assert result[-1] == f"[{len(hits) - len(kept)} more hits left out, some between these]"


@pytest.mark.parametrize("files", [1, 30])
def test_a_search_of_logs_keeps_every_failed_test_however_small_the_budget(files):
    hits = [f"{n * files // 900}.log:{n}:2026-03-02T09:00:00Z  token: ***" for n in range(900)]
    for n in range(7, 900, 15):
        hits[n] = hits[n].replace(" token: ***", f"FAILED tests/a.py::test_{n} - no token")
    result, is_cut = run("grep", hits, "grep -Hn token *.log", budget=100)
    assert is_cut
    assert sum("FAILED" in line for line in result) == 60


def test_a_search_of_a_log_shows_each_cause_before_any_twice():
    names = [f"{random.Random(n).getrandbits(40):x}".replace("0", "z") + "z" for n in range(300)]
    hits = [f"{n}:ERROR no route to /hosts/{name}" for n, name in enumerate(names)]
    hits[200] = "200:ERROR the certificate has expired"
    assert hits[200] in shown("grep", hits, "grep -n ERROR app.log", budget=100)


def test_the_hits_of_a_source_file_are_cut_from_the_end():
    hits = [f"{n}:def {random.Random(n).getrandbits(40):o}():" for n in range(900)]
    hits = [hit[:4] + hit[4:].translate(str.maketrans("01234567", "ghijklmn")) for hit in hits]
    *kept, marker = shown("grep", hits, "grep -n def fields.py", budget=300)
    assert (kept, marker) == (hits[: len(kept)], f"[{900 - len(kept)} more hits left out]")


def test_of_too_many_logs_the_one_with_a_failure_is_shown():
    hits = [f"logs/{n}.log:{at}:status: job {n} is done" for n in range(900) for at in (1, 2)]
    hits[1001] = "logs/500.log:2:error: status unknown"
    assert "2:error: status unknown" in shown("grep", hits, "grep -rn status logs", budget=300)


def test_a_hit_that_is_kept_out_of_turn_keeps_its_context():
    blocks = [
        [f"{n}-before", f"{n + 1}:a token", f"{n + 2}-after", "--"] for n in range(1, 3000, 9)
    ]
    blocks[200][1] = "1802:FAILED: token"
    lines = [line for block in blocks for line in block][:-1]
    result = shown("grep", lines, "grep -n -C1 token ci.log", budget=100)
    at = result.index("1802:FAILED: token")
    assert result[at - 2 : at + 3] == ["--", *blocks[200]]


@pytest.mark.parametrize(
    ("command", "line", "usual", "large"),
    [
        ("du -sk c/*", "{size}\tc/{name}", "8", "912000"),
        ("du -sh *", "{size}\t{name} old", "8.0K", "1.2G"),
        ("wc -l src/*", "{size:>7} src/{name}.py", "31", "48000"),
        ("find src -exec du {} +", "{size}\tsrc/{name}.py", "8", "912000"),
        ("tree -s", "├── [{size:>11}]  {name}.py", "31", "48000"),
        ("wc *", "{size:>7}     120    4000 {name}.py", "31", "48000"),
        ("ls -l", "-rw-r--r-- 1 dev staff {size} Mar  3 09:14 {name}.py", "310", "912000000"),
        ("git diff --numstat", "2\t{size}\tsrc/{name}.py", "1", "9000"),
        ("grep -rc x src", "src/{name}.py:{size}", "1", "900"),
    ],
)
def test_a_long_listing_keeps_its_largest_entry(command, line, usual, large):
    names = [f"{random.Random(n).getrandbits(48):x}" for n in range(1500)]
    lines = [line.format(name=n, size=large if n == names[777] else usual) for n in names]
    result = compact(text(lines), command.split())
    assert "left out" in result
    assert names[777] in result.partition("Largest or unusual:")[2]


def test_a_long_listing_keeps_a_file_of_a_rare_kind():
    paths = [f"assets/picture-{n:04}.png" for n in range(2000)]
    paths[1234] = "assets/picture-1234.sh"
    assert shown("paths", paths, "find assets")[-2] == f"Largest or unusual: {paths[1234]}"


@pytest.mark.parametrize(
    ("usual", "odd"),
    [("Mar  3 09:14", "Mar  9 17:02"), ("-rw-r--r--", "-rwxrwxrwx"), ("dev", "root")],
)
def test_a_long_listing_keeps_the_file_whose_date_mode_or_owner_differs(usual, odd):
    lines = [f"-rw-r--r-- 1 dev staff 310 Mar  3 09:14 f{n}.py" for n in range(3000)]
    lines[1500] = lines[1500].replace(usual, odd)
    assert shown("ls", lines, "ls -l")[-2].startswith("Largest or unusual: f1500.py ")


def test_a_rare_warning_among_many_keeps_its_place():
    lines = [f"/a/F{n}.cs(1,1): warning CS{1000 + n % 12}: Common" for n in range(2000)]
    lines[999] = "/a/Odd.cs(4,2): warning CS9999: Rare"
    assert "1× warning CS9999: Rare (/a/Odd.cs:4:2)" in shown("dotnet-build", lines)


@pytest.mark.parametrize("path", ["Program.cs", r"C:\src\shared\Program.cs"])
def test_the_same_errors_in_two_projects_are_each_given_their_project(path):
    lines = [
        rf"{path}({row},9): error CS0103: The name 'x' does not exist [C:\src\{side}\App.csproj]"
        for side in ("client", "server")
        for row in (3, 4)
    ]
    places = re.findall(r"(\d):9 \[C:\\src\\(\w+)", "\n".join(shown("dotnet-build", lines * 2)))
    assert places == [(row, side) for side in ("client", "server") for row in "34"]


def test_a_file_that_two_projects_in_one_folder_build_names_both():
    lines = [f"/a/A.cs(3,9): error CS1002: ; expected [/a/{name}.csproj]" for name in "XY"]
    assert shown("dotnet-build", lines)[1] == "  /a/A.cs:3:9 [X.csproj], 3:9 [Y.csproj]"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("tsc", "src/index.ts({},1): error TS2304: Cannot find name 'x'."),
        ("gcc", "main.c:{}:1: error: unknown type name 'x'"),
        ("go-build", "./main.go:{}:1: undefined: x"),
        ("ruff", "app.py:{}:1: F821 Undefined name `x`"),
    ],
)
@pytest.mark.parametrize(("rows", "commands"), [("3434", []), ("3415", ["cd $p"])])
def test_diagnostics_of_a_loop_over_packages_all_stay_in_order(name, line, rows, commands):
    result = "\n".join(shown(name, map(line.format, rows), *commands))
    assert re.findall(r"(\d):1:", result) == list(rows)


def test_two_go_modules_keep_their_names():
    lines = [line for name in "ab" for line in (f"# shop/{name}/db", "db/db.go:3:1: undefined: x")]
    assert shown("go-build", lines) == lines
    assert shown("go-build", lines[:2]) == lines[1:2]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            '<tr><td rowspan="2">Team<td>Month<td>9<tr><td>Year<td>90',
            ["Team | Month | 9", "Team | Year | 90"],
        ),
        ("<tr><td>a<td rowspan=3>b<tr><td>c<tr><td>d<td>e", ["a | b", "c | b", "d | b | e"]),
        (
            "<tr><th colspan=2>Price<th>Seats<tr><td>1<td>2<td>3",
            ["Price | Price | Seats", "1 | 2 | 3"],
        ),
        ("<tr><td colspan=2 rowspan=2>a<td>b<tr><td>c", ["a | a | b", "a | a | c"]),
        ("<thead><tr><td rowspan=0>a<td>b<tr><td>c<tbody><tr><td>d", ["a | b", "a | c", "d"]),
        ("<tr><td><p>a</p><p>b<br>c</p><td><div>d|e</div><td>f", [r"a<br>b<br>c | d\|e | f"]),
        ("<tr><td><td>b<tr><td><ol start=2><li>x<li>y</ol><td>d", ["| b", "2. x<br>3. y | d"]),
        ("<tr><td>a<td><table><tr><td>x<td>y</table><td>c", ["a |", "x | y", "| | c"]),
        (
            "<tr><td rowspan=2><h3>Team</h3><td>Month<tr><td>Year",
            ["### Team | Month", "### Team | Year"],
        ),
        ("<tr><td><b>a<td><i>b<tr><td>c</div><td>d", ["a | b", "c | d"]),
        ("<tr><td colspan=2>Plans<tr><td>a<td>b", ["Plans", "a | b"]),
        ("<tr><td>SSO<td><svg><title>No</title></svg>", ["SSO | [image: No]"]),
        ("<div role=row><span role=cell>1</span><span role=cell>2</span></div>", ["1 | 2"]),
        ("<tr><td>10<sub>2</sub><td>10<sup>2</sup>", ["10_2 | 10^2"]),
        ("<tr><td colspan=99999>a", ["a (spans 99999 columns, 1 rows)"]),
    ],
)
def test_cells_keep_their_columns(rows, expected):
    assert as_text(f"<table>{rows}</table><p>after") == [*expected, "after"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<ol start=4><li>a<li>b</ol>", ["4. a", "5. b"]),
        ("<ol type=i start=4><li>a<li type=I>b</ol>", ["iv. a", "V. b"]),
        ("<ol><li><ul><li>x</ul><li></li><li>c</ol>", ["1.", "  - x", "3. c"]),
        ("<ol><li>a<menu><li>x</menu><li>b</ol>", ["1. a", "  - x", "2. b"]),
        ("<ol><li hidden>a<li>b</ol>", ["- <li hidden>a</li>", "1. b"]),
        ("<ol reversed><li>a<li>b</ol>", ["2. a", "1. b"]),
        ("<ol type=A><li>a<li value=4>b<li><p>c</ol>", ["A. a", "D. b", "E. c"]),
        ("<ol><li>a<ul><li>x</ul><li>b</ol>", ["1. a", "  - x", "2. b"]),
    ],
)
def test_items_keep_their_numbers(page, expected):
    assert as_text(page) == expected


def test_git_advice_is_not_cut_in_mid_sentence():
    lines = [
        "Your name and email address were configured automatically based",
        "on your username and hostname. Please check that they are accurate.",
        "    git commit --amend --reset-author",
    ]
    assert shown("git-chatter", lines) == [f"{lines[0]} on your username and hostname."]


def test_a_failed_ci_log_keeps_the_failed_step_and_names_the_others():
    def step(command, *last):
        return [
            f"##[group]Run {command}",
            *(f"{command} says {word}" for word in "abcdefghi"),
            *last,
        ]

    lines = step("install") + step("probe", "error: no cache") + step("lint", "##[error]Exit 1.")
    result = shown("gh-run-log", [f"2026-03-02T09:00:00.0000000Z {line}" for line in lines])
    assert result[1:4] == ["Run install", "[9 lines of this step left out]", "Run probe"]
    assert {"probe says e", "lint says e"} <= set(result)


@pytest.mark.parametrize("tag", ["<font>", "<table><tr><td>", "<ul><li>", "<div hidden>"])
def test_tags_that_are_never_closed_lose_no_text(tag):
    assert "".join(as_text(f"{tag}x" * 3000)).count("x") == 3000


def test_code_in_a_page_keeps_its_white_space():
    assert as_text("<li><pre>a:\n\tb  <i>c</i>\n\n |</pre>") == [
        *("-", "```", "a:", "\tb  c", "", " |", "```")
    ]


def test_a_plan_that_would_be_truncated_names_its_rarest_action_first():
    def resource(address, action, sign):
        opening = f'{sign:>3} resource "a" "b" {{'
        return [
            f"  # {address} {action}",
            opening,
            f'      {sign[0]} id = "{address}"',
            "    }",
            "",
        ]

    plan = [line for n in range(400) for line in resource(f"a.b[{n}]", "must be replaced", "-/+")]
    plan[1000:1000] = resource('a.db["eu west"]', "will be destroyed", "-")
    first, second, *rest = shown("terraform", [*plan, "Plan: 400 to add"], room=2000, budget=570)
    assert first == '  # will be destroyed (1): a.db["eu west"]'
    assert second.startswith("  # must be replaced (400): a.b[0] a.b[1] ")
    assert rest == ["[attributes of 401 resources left out]", "Plan: 400 to add"]


def test_entries_of_one_size_are_not_called_the_largest():
    lines = [f"{8 + n % 3 // 2 * 4}\tc/folder-{n}" for n in range(2000)]
    assert "Largest" not in "".join(shown("paths", lines, "du -sk c/*"))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<a href=/next class=disabled></a>", ["[<a class=disabled></a>](/next)"]),
        ("<a href=/team><h3>Team</h3><p>For five</a>", ["### [Team](/team)", "For five"]),
    ],
)
def test_a_link_keeps_its_address_whatever_it_holds(page, expected):
    assert as_text(page) == expected


def test_a_long_listing_names_every_entry_that_is_far_larger_than_most():
    lines = [f"{9000 + n if n % 50 == 49 else 8}\tc/folder-{n}" for n in range(2000)]
    assert shown("paths", lines, "du -sk c/*")[-2].count("folder-") == 40
