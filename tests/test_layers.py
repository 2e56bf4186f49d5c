"""Imports point one way, and the docs list what the code has."""

import ast
import json
import re
from pathlib import Path

import pytest

from cavefilter.config import DEFAULTS

ROOT = Path(__file__).parents[1]
LEAVES = {"__version__", "config", "config_file", "fastjson", "places", "subcommands"}
BELOW_DOORS = LEAVES | {"engine", "filters", "store"}
MAY_IMPORT = {
    "filters": set(),
    "store": set(),
    "engine": BELOW_DOORS,
    "wrapper": BELOW_DOORS,
    "proxy": BELOW_DOORS | {"wrapper"},
    "report": BELOW_DOORS,
    "outline": BELOW_DOORS,
    "prose": BELOW_DOORS | {"assets"},
    "hook": BELOW_DOORS | {"prose", "wrapper"},
    "install": BELOW_DOORS | {"assets", "hook"},
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{base}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "cavefilter" and name[1:])


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    files = list((ROOT / "cavefilter" / package).rglob("*.py"))
    used = {(path.name, name) for path in files for name in imported(path)}
    assert files
    assert {use for use in used if use[1] not in MAY_IMPORT[package] | {package}} == set()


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
