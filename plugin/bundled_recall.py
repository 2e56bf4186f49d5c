"""`cavefilter recall` without click: every cut must be undoable with the plugin alone."""

import argparse
import os
import re
import sys
from collections.abc import Iterable

from cavefilter.engine.core import Engine
from cavefilter.engine.recall import accounted, line_range, matching


def recall(args: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="cavefilter recall")
    parser.add_argument("id")
    parser.add_argument("--lines", metavar="A-B", default="1-")
    parser.add_argument("--grep", metavar="RE")
    options = parser.parse_args(args)
    key = options.id.lower().removesuffix("]")
    lines = re.fullmatch(r"([1-9][0-9]*)([-,:]?)([0-9]*)", options.lines)
    if not lines or not re.fullmatch("[0-9a-f]{8,64}", key):
        parser.error("give an id of 8 or more hex digits, and lines as A-B, A- or A")
    first = int(lines[1])
    last = int(lines[3]) if lines[3] else None if lines[2] else first
    engine = Engine()
    try:
        chunks: Iterable[bytes] = engine.originals.read(key)
        if (first, last) != (1, None):
            chunks = line_range(chunks, first, last)
        if options.grep:
            chunks = matching(chunks, re.compile(options.grep), first)
        by_agent = os.environ.get("CLAUDECODE") == "1"
        sys.stdout.buffer.writelines(accounted(engine, key, chunks, by_agent))
    except re.error as error:
        parser.error(f"not a regular expression: {error}")
    except BrokenPipeError:
        return 1
    except (OSError, ValueError):
        sys.exit(f"cavefilter: no output can be read as {key}. Run the original command again.")
    return 0
