"""Before Python 3.11.5, as on Debian 12, `(?:a|b)*+` can match wrongly. `(?>a|b)*+` does not."""

import ast
import importlib
import pkgutil
import re
from pathlib import Path
from re import _parser

import pytest

import cavefilter
from cavefilter.filters.table import TABLE


def patterns(value, depth=3):
    if isinstance(value, re.Pattern):
        yield value
    elif depth and isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from patterns(each, depth - 1)


def is_unsafe(node):
    if not isinstance(node, _parser.SubPattern | list | tuple):
        return False
    if isinstance(node, tuple) and node and node[0] is _parser.POSSESSIVE_REPEAT:
        body = node[1][2]
        safe = (_parser.ATOMIC_GROUP, _parser.LITERAL, _parser.NOT_LITERAL, _parser.IN, _parser.ANY)
        if len(body) > 1 or body[0][0] not in safe:
            return True
    return any(map(is_unsafe, node))


@pytest.mark.posix("imports the modules that need fcntl")
def test_every_group_that_repeats_possessively_is_atomic():
    assert is_unsafe(_parser.parse(r"x|((?::\d)*+)"))
    found = {
        pattern
        for module in pkgutil.walk_packages(cavefilter.__path__, "cavefilter.")
        for value in vars(importlib.import_module(module.name)).values()
        for pattern in patterns(value)
    }
    for row in TABLE:
        singles = (row.diagnostic, row.detail, row.verdict)
        found.update(map(re.compile, (*row.drop, *row.progress, *singles)))
        found.update(map(re.compile, (*(row.merge or ()), *(row.cut or ()))))
    assert len(found) > 300
    assert [each for each in found if is_unsafe(_parser.parse(each.pattern, each.flags))] == []


def test_so_is_every_such_group_in_a_pattern_that_is_compiled_on_first_use():
    texts = [
        node.value
        for path in Path(cavefilter.__path__[0]).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and re.search(r"\)[*+?]\+", str(node.value))
    ]
    parsed = {}
    for text in texts:
        try:
            parsed[text] = _parser.parse(text)
        except re.error:  # a piece of an f-string
            continue
    assert len(parsed) > 10
    assert [text for text, tree in parsed.items() if is_unsafe(tree)] == []
