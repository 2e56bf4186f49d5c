"""Imports follow the table in docs/architecture.md, and the docs list what the code has."""

import ast
import json
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from cavefilter import agents
from cavefilter.config import DEFAULTS

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "cavefilter"
MODULES = {
    path.relative_to(PACKAGE).with_suffix("").as_posix(): path for path in PACKAGE.rglob("*.py")
}
# Folder, whether it is on the fast path, and what it may import.
LAYERS = re.findall(
    r"(?m)^\| `([a-z/]+)/`( \\\*)? \|.*\|(.*)\|$",
    (ROOT / "docs/architecture.md").read_text("utf-8"),
)
FOLDERS = [folder for folder, _, _ in LAYERS]
SHARED = ("shell", "store", "config", "assets", "model", "base")


def imports_of(path):
    """The dotted names that a file imports, in functions and for types too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{base}{alias.name}" for alias in node.names)


def module_of(name):
    words = name.split(".")[1:]
    stems = ["/".join(words[:length]) for length in range(len(words), -1, -1)]
    candidates = (each.strip("/") for stem in stems for each in (stem, f"{stem}/__init__"))
    return next(each for each in candidates if each in MODULES)


def folder_of(module):
    return max((each for each in FOLDERS if module.startswith(f"{each}/")), key=len, default="")


GRAPH = {
    module: {module_of(name) for name in imports_of(path) if name.startswith("cavefilter.")}
    for module, path in MODULES.items()
}


def test_the_table_has_every_package():
    loose = {module for module in MODULES if not folder_of(module)}
    assert loose == {"__init__", "__main__", "api", "cli"}
    assert all((PACKAGE / folder).is_dir() for folder in FOLDERS)


@pytest.mark.parametrize(("folder", "is_fast", "listed"), LAYERS, ids=FOLDERS)
def test_a_folder_imports_only_what_the_table_allows(folder, is_fast, listed):
    below = FOLDERS[FOLDERS.index(folder) + 1 :]
    named = re.findall("`([a-z/]+)`", listed) + ([] if "nothing" in listed else list(SHARED))
    allowed = {
        each
        for each in below
        if "anything" in listed or any(f"{each}/".startswith(f"{name}/") for name in named)
    }
    own = [module for module in MODULES if folder_of(module) == folder]
    wrong = {
        (module, used)
        for module in own
        for used in GRAPH[module]
        if folder_of(used) not in {folder, *allowed} and used != "__init__"
    }
    assert wrong == set()
    if is_fast:
        names = {name.partition(".")[0] for module in own for name in imports_of(MODULES[module])}
        assert names - sys.stdlib_module_names <= {"cavefilter", "tomlkit"}


def test_there_are_no_import_circles():
    TopologicalSorter(GRAPH).prepare()  # raises CycleError, which names one


def test_no_adapter_imports_another_and_only_commands_name_one():
    packages = {f"agents/{package}/" for package in agents.PACKAGES.values()}
    reaching = {
        (module, used)
        for module, uses in GRAPH.items()
        for used in uses
        for package in packages
        if used.startswith(package) and not module.startswith((package, "commands/"))
    }
    assert reaching == set()


def test_the_tests_mirror_the_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in ROOT.glob("tests/**/test_*.py")}
    odd = {each.parts[0] for each in folders if not (PACKAGE / each).is_dir()}
    assert odd <= {"benchmarks", "client", "fixtures"}


def test_the_config_page_has_every_key_with_its_default():
    page = (ROOT / "docs" / "config.md").read_text("utf-8")
    rows = dict(re.findall(r"(?m)^\| `([a-z_.\d]+)` \| `(.+?)` \|", page))
    assert {key: json.loads(value) for key, value in rows.items()} == DEFAULTS


def test_links_between_pages_resolve():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    for page in pages:
        for name, anchor in re.findall(
            r"\]\(([\w./-]+\.md)(?:#([\w-]+))?\)", page.read_text("utf-8")
        ):
            headings = re.findall(r"(?m)^#+ (.+)", (page.parent / name).read_text("utf-8"))
            anchors = {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
            assert not anchor or anchor in anchors, (page.name, name, anchor)
