"""Markdown, folders, and files that a program wrote. The lock files follow documented formats."""

import json
import sys

import pytest

from cavefilter.outline.brief import LONGEST_CHARS, brief
from cavefilter.outline.files import describe
from cavefilter.outline.summaries import packages
from tests.support.product import git, run

NOTES = "---\na: b\n---\n# Top\n```\n# code\n```\n## One\n> # quoted\n\nTwo\n---\ntext\n# End\n"
TOML = '[[package]]\nname = "a"\nversion = "1.0"\n\n[[package]]\nname = "b"\nversion = "2.0"\n'
A, B = {"version": "1.0"}, {"version": "2.0"}
NPM = {"": A, "node_modules/a": A, "node_modules/a/node_modules/b": B}
LOCKS = [
    ("uv.lock", TOML),
    ("Cargo.lock", TOML),
    ("package-lock.json", json.dumps({"packages": {**NPM, "node_modules/c": {"link": True}}})),
    ("package-lock.json", json.dumps({"dependencies": {"a": {**A, "dependencies": {"b": B}}}})),
    ("composer.lock", json.dumps({"packages": [{"name": "a", **A}, {"name": "b", **B}]})),
    ("Pipfile.lock", json.dumps({"_meta": A, "default": {"a": A}, "develop": {"b": B}})),
    ("pnpm-lock.yaml", "packages:\n\n  a@1.0:\n    x: y\n\n  'b@2.0':\nsnapshots:\n  c@3: {}\n"),
    ("pnpm-lock.yaml", "lockfileVersion: 5.4\npackages:\n  /a/1.0_c@3:\n  /b/2.0:\n"),
    ("yarn.lock", '# v1\n\na@^1, a@~1:\n  version "1.0"\n\n"b@*":\n  version "2.0"\n'),
    ("yarn.lock", '__metadata:\n  version: 8\n"a@npm:1":\n  version: 1.0\nb@2:\n  version: 2.0\n'),
    ("Gemfile.lock", "GEM\n  specs:\n    a (1.0)\n      b (>= 1)\n    b (2.0)\n"),
]


@pytest.mark.parametrize("saved", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n")])
def test_markdown_sections(saved):
    assert describe("a.md", saved.encode()).render("a.md") == [
        "a.md (markdown, 14 lines)",
        "1-3 [front matter]",
        "4-13 # Top",
        "  8-10 ## One",
        "  11-13 ## Two",
        "14 # End",
    ]


@pytest.mark.parametrize(("name", "text"), LOCKS)
def test_a_lock_file_is_summarised_unless_it_is_in_conflict(name, text):
    saved = text.replace("\n", "\r\n").encode()
    assert describe(name, saved).render(name)[1] == "2 package versions: a 1.0, b 2.0"
    assert brief(name, f"{text}\n<<<<<<< HEAD\n" * 50) is None


def test_an_entry_that_is_not_understood_means_no_count():
    sums = "x.io/a v1.0.0 h1:a=\nx.io/a v1.0.0/go.mod h1:b=\nx.io/b v0.1.0/go.mod h1:c=\n"
    assert packages("go.sum", sums) == ["x.io/a v1.0.0"]
    assert packages("go.sum", sums + "oops\n") is None
    assert packages("yarn.lock", 'a@1:\n  version "1.0"\nb@2:\n  oops\n') is None
    assert packages("package-lock.json", "[]") is None


def test_minified_and_generated_files():
    assert brief("a.js", "var a=1;" * 500).startswith("a.js (minified, 1 line)\n4,000 characters")
    assert "minified" not in brief("a.js", f'let a = "{"x" * 9000}";\n' + "let b = 1;\n" * 40)
    rows = "INSERT 1;\n" * 50
    assert "line 1 says: -- Code gen" in brief("a.sql", f"-- Code generated. DO NOT EDIT.\n{rows}")
    assert brief("a.sql", f"-- Cleans generated rows. Do not edit them.\n{rows}") is None


@pytest.mark.parametrize("members", [3, 300, 3000])
def test_a_brief_is_bounded_and_reaches_the_end(members):
    methods = (f"    def method_{n}(self):\n" + "        pass\n" * 9 for n in range(members))
    shown = brief("a.py", "class A:\n" + "".join(methods))
    assert len(shown) <= LONGEST_CHARS
    assert f"method_{members - 1}(" in shown and f"-{10 * members + 1} " in shown


def test_a_brief_without_tree_sitter(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    monkeypatch.delitem(sys.modules, "cavefilter.outline.symbols", raising=False)
    source = "def a(\n    b,\n) -> int:\n# note\n    return b + 1000000000\n\nc = 1\n" * 2
    assert brief("a.py", source) == "a.py (by indentation, 14 lines)\n1-5 def a(\n8-12 def a("
    assert "generated" in brief("a.py", "# @generated\n" + "a = 1\n" * 50)
    assert "## One" in brief("a.md", NOTES + "text\n" * 50)


def test_source_without_a_grammar_is_outlined_by_indentation_and_data_is_not():
    body = "    total += price * count\n" * 5
    source = f"class Cart\n  def add(item)\n{body}  end\n\n  def pay\n{body}  end\nend\n"
    lines = ["1-17 class Cart", "  2-8 def add(item)", "  10-16 def pay"]
    assert brief("cart.rb", source).split("\n")[1:] == lines
    assert brief("cart.log", source) is None


@pytest.mark.posix("a symlink")
def test_a_folder(tmp_path):
    app = tmp_path / "app"
    (app / "src").mkdir(parents=True)
    files = {".gitignore": "out.py", "out.py": "", "uv.lock": TOML, "x.bin": "\0"}
    for name, text in {**files, "src/a.py": "class A:\n    b = 1\n", "../far.md": "# Far"}.items():
        (app / name).write_text(text)
    (app / "link.md").symlink_to("../far.md")
    git(app, "init", "-q")
    assert run("outline", ".", cwd=app).stdout.decode().splitlines() == [
        ". (folder, 3 files)",
        "src/a.py (python, 2 lines)",
        "1-2 class A",
        "uv.lock (lock file, 7 lines)",
        "x.bin",
    ]
    for number in range(200):
        (app / "src" / f"{number}.py").touch()
    assert b"./src/ (201)\n" in run("outline", ".", cwd=app).stdout
