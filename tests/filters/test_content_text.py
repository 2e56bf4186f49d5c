import base64
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cavefilter
from cavefilter.filters.base import Output
from cavefilter.filters.content import html
from cavefilter.filters.content.text import abbreviated, without_base64
from cavefilter.filters.table import TABLE
from tests.filters.spans import FILTERS

blobs = FILTERS["base64"]
logs = FILTERS["logs"]
long_strings = FILTERS["long-strings"]
same_lines = FILTERS["same-lines"]
snapshots = FILTERS["snapshot"]
tables = FILTERS["tables"]
web_page = FILTERS["html"]

FOLDER = "/home/dev/shop/packages/storefront/public/assets"
BLOB = base64.b64encode(random.Random(1).randbytes(3000)).decode()


def shown(module, lines, *commands, **options):
    lines = list(lines)
    for span in reversed(module.compact(Output(list(lines), commands, **options))):
        lines[span.start : span.end] = span.lines
    return lines


def clock(second):
    return f"10:{second // 60:02}:{second % 60:02}"


@pytest.mark.parametrize(
    "layout",
    [
        "2026-03-02T{t}.120Z INFO job {n} done",
        "[2026-03-02 {t}] [info] job {n} done",
        "2026/03/02 {t} job {n} done",
        'time="2026-03-02T{t}Z" level=info msg="job {n} done"',
        "Mar  2 {t} box worker[71]: job {n} done",
        "I0302 {t}.000123       1 worker.go:40] job {n} done",
        "web-1  | 2026-03-02 {t} INFO job {n} done",
        "INFO:worker:job {n} done",
        '10.0.0.1 - - [02/Mar/2026:{t} +0000] "GET /job/{n} HTTP/1.1" 200 512',
    ],
)
def test_logs_are_grouped_with_true_counts(layout):
    lines = [layout.format(t=clock(n), n=n) for n in range(600)]
    (row,) = (row for row in TABLE if row.name == "logs")
    assert any(needle in "\n".join(lines) for needle in row.needles)
    result = shown(logs, lines)
    kept = [line for line in result if "job" in line]
    assert len(kept) < 15
    assert "599" in kept[-1]
    assert f"[+{600 - len(kept)} similar" in kept[0]
    assert result[-1] == f"[{600 - len(kept)} repeated or similar lines left out]"


def test_every_distinct_failure_and_status_stays():
    lines = [f"{clock(n)} INFO GET /cart/{n} 200 in {n % 9}ms" for n in range(900)]
    lines[100:130] = [f"{clock(n)} INFO GET /cart/{n} 503 in 2ms" for n in range(100, 130)]
    lines[200:230] = [f"{clock(n)} ERROR order {n} was lost" for n in range(200, 230)]
    lines[500] = f"{clock(500)} INFO GET /cart/500 404 in 1ms"
    assert {*lines[100:130], *lines[200:230], lines[500]} <= set(shown(logs, lines, budget=100))


def test_a_flood_of_failures_shares_a_line_that_lists_each():
    lines = [f"{clock(n)} ERROR order {n} timed out after 30s" for n in range(100)]
    orders = ", ".join(map(str, range(1, 95)))
    assert shown(logs, lines, budget=100)[:-1] == [
        f"{lines[0]} [+94 similar until 10:01:34, 100 in all; for 0 read {orders}]",
        *lines[95:],
    ]


def test_a_varied_log_stays_long_and_a_short_one_whole():
    words = ("cache", "index", "queue", "mail", "login", "disk", "route", "token", "pool", "cron")
    varied = [f"10:00:00 INFO {a} {b} is ready" for a in words for b in words]
    assert shown(logs, varied, budget=100) == varied
    short = [f"{clock(n)} INFO step {n} done" for n in range(30)]
    assert shown(logs, short) == short


def test_a_repeated_error_keeps_one_trace_and_stays_under_its_heading():
    def section(name):
        records = [[f"{clock(n)} ERROR no database", "  at connect (db.js:4)"] for n in range(10)]
        return [f"==> {name} <==", *(line for record in records for line in record)]

    result = shown(logs, section("a.log") + section("b.log"))
    first = "10:00:00 ERROR no database [+7 more until 10:00:07, 10 in all]"
    assert result[:3] == ["==> a.log <==", first, "  at connect (db.js:4)"]
    assert result[result.index("==> b.log <==") + 1] == first


@pytest.mark.parametrize(
    "layout",
    [
        "2026-03-02 {t},INFO,{n},some words",
        "2026-03-02 {t}  {n}  17.5",
        "2026-03-02 {t} +0000 Fix the build for {n}",
        '    log.info("{t} INFO job {n} done")',
        "At {t} the INFO desk opened for day {n}.",
        "INFO_{n} = {n}",
        "INFO = {n}",
        "ERROR tests/test_a.py::test_{n} - no fixture",
    ],
)
def test_data_prose_and_code_are_not_logs(layout):
    lines = [layout.format(t=clock(n), n=n) for n in range(600)]
    assert shown(logs, lines, budget=100) == lines


def test_repeated_lines_and_blocks():
    waiting = ["waiting for the database to accept connections", "retrying in a second"]
    assert shown(same_lines, ["start", *waiting * 5, waiting[0]]) == [
        "start",
        *waiting,
        "[the 2 lines above, 5 times in all]",
        waiting[0],
    ]
    table = ["    0x00, 0x00, 0x00, 0x00, 0x00, 0x00,"] * 12
    assert shown(same_lines, table) == table


def test_aligned_tables_keep_empty_cells_and_headings_of_two_words():
    assert shown(
        tables,
        [
            "CONTAINER ID   PORTS      LAST SEEN   NAMES",
            "4f2a9c1d77e0   80/tcp     2m          web",
            "9b1e03aa41c2              5m          night job",
            "Shell done",
        ],
    ) == [
        "CONTAINER ID|PORTS|LAST SEEN|NAMES",
        "4f2a9c1d77e0|80/tcp|2m|web",
        "9b1e03aa41c2||5m|night job",
        "Shell done",
    ]


def test_numbers_aligned_to_the_right_stay_under_their_heading():
    lines = [
        "Filesystem      Size  Used Avail Use% Mounted on",
        "/dev/sda1       252G  1.5G  230G   1% /",
        "tmpfs            64M     0   64M   0% /mnt/old disk",
    ]
    assert shown(tables, lines) == [" ".join(line.split()) for line in lines]


def test_sql_tables_lose_their_borders():
    rule = "+----+--------+"
    mysql = [rule, "| id | name   |", rule, "|  1 | ada    |", "|  2 | bo lee |", rule, "2 rows"]
    assert shown(tables, mysql) == ["id name", "1 ada", "2 bo lee", "2 rows"]
    psql = [" id | name", "----+------", "  1 | ada", "    | bo", "(2 rows)"]
    assert shown(tables, psql) == ["id|name", "1|ada", "|bo", "(2 rows)"]


def test_a_row_of_dashes_or_blanks_is_a_row():
    rule = "+-----+-----+"
    lines = [rule, "| a   | b   |", rule, "| -   | -   |", "|     |     |", "| 1   | 2   |", rule]
    assert shown(tables, lines) == ["a|b", "-|-", "|", "1|2"]


@pytest.mark.parametrize(
    "lines",
    [
        ["| Key   | Use   |", "|-------|-------|", "| a     | b     |", "| c     | d     |"],
        [f"{name:12}= {n}" for n, name in enumerate(["ONE", "TWO", "THREE"] * 3)],
        ["x     1           3", "y           2     3"] * 4,
    ],
)
def test_markdown_code_and_rows_with_blanks_keep_their_padding(lines):
    assert shown(tables, lines) == lines


@given(
    st.lists(
        st.sampled_from([FOLDER, FOLDER + "-old", "/srv" + FOLDER, "$assets", "src"]),
        min_size=8,
        max_size=40,
    )
)
def test_names_can_be_spelled_out_again(folders):
    lines = [f"resized {folder}/{n}.png to {folder}" for n, folder in enumerate(folders)]
    result = abbreviated(lines)
    legend, text = result[: -len(lines)], "\n".join(result[-len(lines) :])
    for name, string in (entry[1:-1].split(" = ") for entry in reversed(legend)):
        text = re.sub(re.escape(name) + r"\b", string, text)
    assert text.split("\n") == lines


def test_long_paths_are_named_in_reports_but_not_in_code():
    report = [f"resized {FOLDER}/{n}.png" for n in range(12)]
    assert shown(long_strings, report)[:2] == [f"[$assets = {FOLDER}]", "resized $assets/0.png"]
    for layout in ('load("{}");', "src/a.py:3:see {}", "- {}", "COPY {} /app", "path: {}"):
        code = [layout.format(f"{FOLDER}/{n}.png") for n in range(12)]
        assert shown(long_strings, code) == code


def test_a_path_that_a_line_repeats_is_said_once():
    lines = [
        f"copy Game/Components/Draw/Sprite{n}.cs -> Game/Components/Draw/Sprite{n}.cs"
        for n in range(7)
    ]
    assert all(line.endswith(".cs -> [same]") for line in shown(long_strings, lines)[-7:])


def test_blobs_go_unless_they_were_asked_for():
    assert shown(blobs, [f"image {BLOB} end"]) == [
        f"image {BLOB[:24]}[3976 characters of base64 left out] end"
    ]
    wrapped = [BLOB[at : at + 76] for at in range(0, len(BLOB), 76)]
    assert shown(blobs, wrapped) == [wrapped[0], "[51 more lines of base64 left out]", wrapped[-1]]
    assert shown(blobs, wrapped, ("base64", "logo.png")) == wrapped
    for other in (f"eyJhbGciOi.{BLOB[:2000]}.c2ln", "ACGT" * 900, "0f9a" * 900, BLOB[:700]):
        assert shown(blobs, [other]) == [other]


def test_only_fetched_pages_become_text():
    page = [
        "HTTP/1.1 200 OK",
        f"<!DOCTYPE html><title>Shop</title><style>{'a{}' * 2000}</style>",
        f"<h2>Prices &amp; terms</h2><p>{'Cheap. ' * 20}<a href='/faq'>Ask</a></p>",
        "<pre>if a &lt; b:\n    buy()</pre><table><tr><td>tea<td>3</table>",
        "<form action='/buy'><input name=count></form><script>let a = '<p>'</script></html>",
    ]
    assert shown(web_page, page, ("curl",))[:-1] == [
        "HTTP/1.1 200 OK",
        "Title: Shop",
        "## Prices & terms",
        "Cheap. " * 20 + "[Ask](/faq)",
        *("```", "if a < b:", "    buy()", "```"),
        "tea | 3",
        "<form action=/buy> <input name=count> </form>",
    ]
    assert shown(web_page, page, ("python", "render.py")) == page


def test_snapshots_keep_the_ref_of_whatever_can_be_used():
    lines = [
        "- generic [ref=e1]:",
        "  - generic [ref=e2]:",
        '    - button "Buy" [ref=e3] [cursor=pointer]:',
        "      - img [ref=e4]",
        "      - text: Buy",
        "    - generic [ref=e5] [cursor=pointer]:",
        "      - img [ref=e6]",
        "    - generic [ref=e7]: 3 left",
    ]
    assert shown(snapshots, lines) == [
        "generic [ref=e2]",
        ' button "Buy" [ref=e3]',
        " generic [ref=e5] [cursor=pointer]",
        "  img [ref=e6]",
        " generic [ref=e7]: 3 left",
        "[2 unnamed wrappers and icons left out]",
    ]


@pytest.mark.parametrize("module", [logs, same_lines, tables, long_strings, blobs])
def test_our_own_source_is_never_altered(module):
    for path in Path(cavefilter.__file__).parent.rglob("*.py"):
        lines = path.read_text(encoding="utf-8").split("\n")
        assert shown(module, lines, ("tool",)) == lines, path


def test_filters_that_see_every_output_refuse_a_plain_one_without_re():
    modules = [row.name for row in TABLE if "\n" in row.needles or row.name in ("json", "tables")]
    script = f"""
import sys
sys.path.append(sys.argv[1])
from cavefilter.filters.base import Output
from cavefilter.filters.table import TABLE
for row in (row for row in TABLE if row.name in {modules}):
    assert row.compact(Output([f"hello number {{n}}" for n in range(50)])) == []
print("re" in sys.modules)
"""
    root = str(Path(cavefilter.__file__).parents[1])
    assert subprocess.check_output([sys.executable, "-IS", "-c", script, root]).strip() == b"False"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<A title='a > b' HREF=/x?a=1&amp;b=2>go</A>", ["[go](/x?a=1&b=2)"]),
        ("a<script>if (a<b) x('<p>')</SCRIPT>b &lt; c < d", ["ab < c < d"]),
        ("<!doctype html>a<!-- <p>b --><svg/>c<br/>d", ["ac", "d"]),
        ("<a href=/x>a</a>b</a>", ["[a](/x)b"]),
    ],
)
def test_html_is_read_as_a_browser_reads_it(page, text):
    assert html.as_text(page) == text


@pytest.mark.parametrize("unit", ["<a ", "<a b='", "<!--x>", "</", "<![", "<?", "<script>"])
def test_html_that_is_never_closed_hides_only_itself(unit):
    assert html.as_text("<p>text</p>" + unit * 100_000) == ["text"]


def test_escapes_that_end_in_a_word_are_no_blob():
    line = "a " + "AAAA\\n" * 100_000 + "-"
    assert without_base64(line) == (line, False)
    assert without_base64(f"a {BLOB}.png") == (f"a {BLOB}.png", False)


def test_a_table_of_thousands_of_columns_stays():
    lines = ["+--+--+", *["|" + " a |" * 5000] * 7]
    assert shown(tables, lines) == lines
