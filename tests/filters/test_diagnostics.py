"""The shared renderer, and what each compiler's reader makes of its lines."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.engine.core import Engine
from cavefilter.engine.filtering.cleaning import clean_lines
from cavefilter.filters.base import Output
from cavefilter.filters.table import TABLE
from cavefilter.model.call import Call

FIXTURES = Path(__file__).parent.parent / "fixtures"
FILTERS = {row.name: row for row in TABLE if row.family in ("diagnostics", "operations")}


def captured(name):
    paths = (FIXTURES / family / f"{name}.out" for family in ("diagnostics", "operations"))
    path = next(path for path in paths if path.exists())
    return clean_lines(path.read_bytes().decode().removesuffix("\n"))


def spans_of(module, lines, **options):
    return FILTERS[module].compact(Output(lines, **options))


def shown(module, lines, **options):
    result = list(lines)
    for span in reversed(spans_of(module, lines, **options)):
        result[span.start : span.end] = span.lines
    return result


def checked(module, lines, **options):
    return [s.checked for s in spans_of(module, lines, **options) if s.checked is not None]


def cs(file, line, message, project="/home/dev/shop/Shop.csproj"):
    return f"/home/dev/shop/{file}({line},5): {message} [{project}]"


def test_a_message_is_said_once_with_every_place_and_errors_come_first():
    lines = [
        cs("A.cs", 1, "warning CS0169: The field 'A.x' is never used"),
        cs("B.cs", 2, "warning CS0169: The field 'B.y' is never used"),
        cs("A.cs", 3, "error CS0103: The name 'Log' does not exist"),
        cs("A.cs", 4, "error CS0103: The name 'Log' does not exist"),
        cs("B.cs", 5, "error CS0103: The name 'Sum' does not exist"),
    ]
    assert shown("dotnet-build", lines * 2) == [
        "Under /home/dev/shop/:",
        "error CS0103: The name 'Log' does not exist",
        "  A.cs:3:5, 4:5",
        "B.cs:5:5: error CS0103: The name 'Sum' does not exist",
        "warning CS0169: The field … is never used",
        "  A.cs:1:5 'A.x'",
        "  B.cs:2:5 'B.y'",
    ]


def test_a_foreign_project_and_a_target_framework_are_kept():
    lines = [
        cs("A.cs", 1, "error CS1: no", "/home/dev/shop/Shop.csproj::TargetFramework=net48"),
        cs("A.cs", 2, "error CS1: no", "/home/dev/other/Other.csproj"),
    ]
    assert (
        shown("dotnet-build", lines)[1]
        == "  /home/dev/shop/A.cs:1:5 [Shop.csproj net48], 2:5 [Other.csproj]"
    )


def test_windows_paths():
    line = r"C:\src\My App\A.cs(3,9): error CS1002: ; expected [C:\src\My App\App.csproj]"
    assert shown("dotnet-build", [line]) == [r"C:\src\My App\A.cs:3:9: error CS1002: ; expected"]


@pytest.mark.parametrize(
    "counts",
    [
        ["    0 Warnung(en)", "    0 Fehler", "", "Verstrichene Zeit 00:00:27.10"],
        ["    Avvisi: 0", "    Errori: 0", "", "Tempo trascorso 00:00:03.75"],
        ["    경고 0개", "    오류 0개", "", "경과 시간: 00:00:05.42"],
    ],
)
def test_translated_counts(counts):
    assert checked("dotnet-build", counts) == [0]


def test_the_second_of_two_builds_keeps_its_errors():
    error = cs("A.cs", 1, "error CS1: no")
    text = "\n".join(shown("dotnet-build", [error, "--- after the fix ---", error]))
    assert text.count("error CS1") == 2


def test_the_summary_of_a_build_replaces_what_it_repeats():
    error = cs("A.cs", 1, "error CS1: no")
    summary = ["", "Build FAILED.", "", error, "    0 Warning(s)", "    1 Error(s)"]
    text = "\n".join(shown("dotnet-build", [error, "  a custom task", *summary]))
    assert text.count("error CS1") == 1
    assert "a custom task" in text


def test_an_up_to_date_build_cannot_seem_to_have_fixed_warnings():
    assert not [
        f for span in spans_of("dotnet-build", captured("dotnet-warnings")) for f in span.findings
    ]


def test_a_small_budget_counts_warnings_and_keeps_every_error():
    warnings = [
        cs(f"d{n % 20}/W{n}.cs", n, f"warning CS{n % 30}: bad {n % 30}") for n in range(900)
    ]
    errors = [cs(f"E{n}.cs", n, f"error CS9: broken {n}") for n in range(200)]
    (span,) = spans_of("dotnet-build", warnings + errors, budget=500)
    text = "\n".join(span.lines)
    assert span.cut
    assert all(f"E{n}.cs:{n}:5: error CS9: broken {n}\n" in text for n in range(200))
    assert sum(map(int, re.findall(r"(?m)^(\d+)× ", text))) == 900
    assert span.lines[-1] == "[details of 900 warnings left out]"
    assert len(span.lines) < 220


def test_the_reference_that_grep_looked_for_stays():
    commands = [("dotnet", "build"), ("grep", "reference.*Numerics.Vectors")]
    text = "\n".join(shown("csc-arguments", captured("dotnet-normal"), commands=commands))
    assert "System.Numerics.Vectors.dll" in text
    assert "System.Xml.dll" not in text


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("mypy", "mypy-errors", [6]),
        ("mypy", "mypy-pretty", [6]),
        ("mypy", "mypy-pass", [1]),
        ("ruff", "ruff-full", [0]),
        ("ruff", "ruff-concise", [0]),
        ("ruff", "ruff-pass", [0]),
        ("ruff", "ruff-bad-config", []),
        ("pyright", "pyright-errors", [0]),
        ("eslint", "eslint-errors", [0]),
        ("biome", "biome-check", [3]),
        ("tsc", "tsc-pretty", [0]),
        ("tsc", "tsc-plain", []),
        ("go-build", "golangci-lint", [0]),
        ("go-build", "go-build-errors", []),
        ("rustc", "cargo-clippy", [0]),
        ("rustc", "cargo-errors", []),
        ("dotnet-build", "dotnet-pass", [0]),
        ("dotnet-build", "dotnet-errors", []),
    ],
)
@pytest.mark.parametrize("may_cut", [True, False])
def test_only_a_whole_run_is_checked(module, name, expected, may_cut):
    lines = captured(name)
    assert checked(module, lines, may_cut=may_cut) == expected
    if len(lines) > 15:
        piped = [("make",), ("tail",)]
        assert checked(module, lines[len(lines) // 2 :], commands=piped) == []


def test_a_syntax_error_vouches_for_nothing():
    lines = ["a.py:1:5: invalid-syntax: Expected an expression", "Found 1 error."]
    assert checked("ruff", lines) == []


def test_a_clean_verdict_needs_a_clean_exit():
    assert checked("ruff", ["All checks passed!"], exit_code=2) == []


def test_names_of_findings_survive_moved_lines_and_either_layout():
    def names(first_line, may_cut):
        lines = [f"a.go:{first_line + n}:2: undefined: x" for n in range(3)]
        return {f.name for s in spans_of("go-build", lines, may_cut=may_cut) for f in s.findings}

    assert names(1, True) == names(50, False) == {"undefined: x"}


def test_the_engine_names_what_a_second_run_no_longer_reports(tmp_path):
    engine = Engine(root=str(tmp_path))
    before = captured("mypy-errors")
    after = [line for line in before[:-1] if "[name-defined]" not in line]
    after.append("Found 21 errors in 3 files (checked 6 source files)")
    for lines in (before, after):
        call = Call("hook", command="mypy src", exit_code=1, context="one")
        result = engine.compact("\n".join(lines), call)
    assert '1 no longer reported: error: Name "undefined_name" is not defined' in result.text


def test_lines_that_could_be_search_hits_are_only_taken_apart_by_a_cut():
    lines = ["pkg/a.go:1:2: undefined: x", "pkg/a.go:7:9: undefined: x"]
    (span,) = spans_of("go-build", lines)
    assert (span.lines, span.cut) == (["undefined: x", "  pkg/a.go:1:2, 7:9"], True)
    whole = ["pkg/a.go", "  1:2: undefined: x", "  7:9: undefined: x"]
    assert shown("go-build", lines, may_cut=False) == whole


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("a.go:12:\treturn fmt.Errorf(x)", []),
        ("a.go:12: error: text", []),
        ("a.go:12:5:return nil", []),
        ("    a_test.go:12:5: got 3", []),
        ("notes.md:3:a.c:1:2: error: quoted", []),
        ("+a.c:1:2: error: in a diff", []),
        ("a.py:3:    error: str = ''", []),
        ("a.py:3: error: str = ''", [("grep", "-rn", "error", ".")]),
        ("a.go:12:5: text", [("rg", "--vimgrep", "text")]),
        ("a.c:12:5: error: goto", [("git", "grep", "-n", "--column", "error")]),
    ],
)
def test_search_hits_are_not_diagnostics(line, commands):
    for module in FILTERS:
        assert not spans_of(module, [line, line], commands=commands), module


def test_a_shell_trace_is_not_an_excerpt():
    lines = ["a.py:1:1: F401 `os` imported but unused", "+ mypy src", "12 - 3"]
    assert shown("ruff", lines, budget=0) == lines


def test_unframed_source_stays_exact():
    assert '\tos.Remove(name + ".bak")' in shown("go-build", captured("golangci-lint"))


def test_a_duplicate_range_that_was_cut_short_is_not_claimed():
    head = "a.go:1: 1-3 lines are duplicate of `b.go:1-3` (dupl)"
    lines = [head, "func a() {", "1 issues:", "* dupl: 1"]
    assert shown("go-build", lines) == [head, "func a() {", "1 issues: dupl: 1"]


def test_make_keeps_the_folder_that_an_error_is_relative_to():
    lines = [
        "make[1]: Entering directory '/p/done'",
        "make[1]: Leaving directory '/p/done'",
        "make[1]: Entering directory '/p/lib'",
        "a.c:1:2: error: no",
    ]
    assert shown("cmake", lines) == lines[2:]


CASES = [
    captured(path.stem)
    for family in ("diagnostics", "operations")
    for path in sorted((FIXTURES / family).glob("*.toml"))
]


@given(st.data())
def test_any_splice_of_real_output_keeps_the_contract_and_a_foreign_line(data):
    lines = []
    for source in data.draw(st.lists(st.sampled_from(CASES), min_size=1, max_size=2)):
        start = data.draw(st.integers(0, len(source)))
        lines += source[start : start + data.draw(st.integers(1, 60))]
    foreign = "Segmentation fault (core dumped)"
    lines.insert(data.draw(st.integers(0, len(lines))), foreign)
    options = {"may_cut": data.draw(st.booleans()), "budget": data.draw(st.sampled_from([0, 2000]))}
    for module in FILTERS:
        at = 0
        for span in spans_of(module, lines, **options):
            assert at <= span.start < span.end <= len(lines)
            assert options["may_cut"] or not span.cut
            assert all(0 <= f.start < f.end <= len(span.lines) for f in span.findings)
            at = span.end
        assert foreign in "\n".join(shown(module, lines, **options)), module


def test_a_bundlers_stack_stays_if_a_plugin_is_in_it():
    lines = captured("vite-rollup-fail")
    at = next(at for at, line in enumerate(lines) if "getRollupError" in line)
    lines.insert(at + 2, "    at transform (/home/dev/shop/plugins/icons.js:4:9)")
    assert shown("bundlers", lines)[-7:] == lines[at : at + 7]


def test_rolldowns_box_becomes_a_diagnostic():
    assert shown("bundlers", captured("vite-fail"))[6:9] == [
        "main.js:42:8: [UNRESOLVED_IMPORT] Could not resolve './gone.js' in main.js",
        '   42 │ import "./gone.js"',
        "    Module not found.",
    ]


def test_make_entering_the_folder_that_it_is_in_is_said_once():
    lines = [f"make[{n}]: Entering directory '/home/dev/{name}'" for n, name in enumerate("aab")]
    assert shown("cmake", [*lines, "cc -c a.c"]) == [lines[0], lines[2], "cc -c a.c"]


def test_a_long_lead_in_to_nothing_stays():
    lines = ["a.c: In function ‘f’:"] * 3000
    assert shown("gcc", [*lines, "done"]) == [*lines, "done"]
