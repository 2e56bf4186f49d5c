"""A file that would take a parser too much memory gets a rough outline, or a refusal."""

import pytest

from cavefilter.outline import OutlineError
from cavefilter.outline.brief import brief
from cavefilter.outline.files import describe
from tests.support.product import run

ROWS = 125_000
ROW = "  0x12, 0xab, 0x33, 0x44, 0x12, 0xab, 0x33, 0x44, 0x12, 0xab, 1,\n"
ARRAY = f"const char data[] = {{\n{ROW * ROWS}}};\nint main(void)\n{{\n  return 0;\n}}\n"
ENTRIES = [f"1-{ROWS + 2} const char data[] = {{", f"{ROWS + 3}-{ROWS + 6} int main(void)"]


def outline_within_200_mb(path, text):
    import resource

    path.write_text(text, encoding="utf-8")
    cap = (200 << 20,) * 2
    done = run("outline", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode().splitlines()


@pytest.mark.linux("caps the address space")
def test_an_array_of_8_mb_is_outlined(tmp_path):
    _, notice, *entries = outline_within_200_mb(tmp_path / "data.h", ARRAY)
    assert (entries, "too large to parse" in notice) == (ENTRIES, True)


@pytest.mark.linux("caps the address space")
@pytest.mark.parametrize(("name", "unit"), [("package-lock.json", "{},"), ("yarn.lock", "a\n")])
def test_a_lock_file_of_millions_of_values_is_not_parsed(tmp_path, name, unit):
    title, advice = outline_within_200_mb(tmp_path / name, f"[{unit * 3_200_000}0]")
    assert ("(lock file, " in title, advice.startswith("[search")) == (True, True)


@pytest.mark.linux("only Linux limits the parser")
@pytest.mark.parametrize(
    ("name", "unit", "count"),
    [("a.ts", "a<", 149_000), ("a.tsx", "a<a,", 5_000), ("A.java", "a<", 5_000)],
)
def test_ambiguous_code_is_outlined_by_indentation(tmp_path, name, unit, count):
    text = "class A {\n  int b;\n}\n" + unit * count
    _, notice, *entries = outline_within_200_mb(tmp_path / name, text)
    assert (entries, "too large to parse" in notice) == (["1-3 class A {"], True)
    assert describe(name, text.encode()).kind == "by indentation"  # with no limit of the caller's


@pytest.mark.linux("only Linux limits the parser")
def test_a_lock_file_with_one_very_deep_key_is_not_parsed():
    shown = describe("uv.lock", b"a." * 20_000 + b"a = 1").render("uv.lock")
    assert shown[0] == "uv.lock (lock file, 1 line)"


@pytest.mark.linux("only Linux limits the parser")
def test_a_heading_of_millions_of_words_is_refused():
    with pytest.raises(OutlineError, match="too large to parse"):
        describe("a.md", "# 😀".encode() + b"ab " * 3_300_000)


def test_the_read_guard_gets_the_same_outline():
    assert brief("data.c", ARRAY).splitlines()[2:] == ENTRIES


def test_an_unparsed_file_is_not_said_to_declare_nothing():
    shown = describe("a.c", b"int a[] = {" + b"1," * 200_000 + b"};").render("a.c")
    assert shown[-1] == "[no blocks]"


@pytest.mark.parametrize(
    ("name", "unit", "reason"),
    [("a.md", "- a\n", "too large to parse"), ("a.py", "if a:\n b\n c\n", "50,000 blocks")],
)
def test_what_has_no_small_outline_is_refused(name, unit, reason):
    with pytest.raises(OutlineError, match=reason):
        describe(name, unit.encode() * 100_000)
    assert brief(name, unit * 100_000) is None
