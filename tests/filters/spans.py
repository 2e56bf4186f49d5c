"""Runs one filter without the engine, and reads its trees back."""

import shlex

from cavefilter.filters.base import Output
from cavefilter.filters.table import TABLE

FILTERS = {row.name: row for row in TABLE}


def run(module, text, *commands, **options):
    """The lines that a module or a named filter leaves of `text`, and whether it cut anything."""
    lines = text.split("\n") if isinstance(text, str) else list(text)
    argvs = [tuple(shlex.split(command)) for command in commands]
    spans = FILTERS.get(module, module).compact(Output(list(lines), argvs, **options))
    shown, done = [], 0
    for span in spans:
        assert done <= span.start <= span.end <= len(lines)
        assert options.get("may_cut", True) or not span.cut
        shown += lines[done : span.start] + span.lines
        done = span.end
    return shown + lines[done:], any(span.cut for span in spans)


def paths_in(tree):
    """The whole paths that a reader gets from the lines of a tree."""
    paths, folders = [], []
    for line in tree:
        depth = (len(line) - len(line.lstrip(" ")) + 1) // 2
        names = shlex.split(line)
        del folders[depth:]
        if names[0].endswith("/:"):
            folders.append(names.pop(0)[:-1])
        paths += ["".join(folders) + name for name in names]
    return paths
