"""Peak memory and speed of `cavefilter replay` or `bill` on generated transcripts.

    nice python benchmarks/replay_memory.py [--megabytes 1000] [--command bill]

A third of the data is one conversation that is never compacted, which is the worst case. For
`replay` the vocabulary must be cached (see docs/reports.md): tiktoken is most of its memory.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cavefilter.report import tokens

Json = dict[str, Any]

_WORDS = ("user", "order", "cache", "token", "parse", "value", "index", "queue", "limit", "state")
_PICTURE = "iVBORw0K" * 250_000


def source(seed: int, lines: int) -> list[str]:
    pick = random.Random(seed).choice
    return [f"    {pick(_WORDS)}_{n} = {pick(_WORDS)}({pick(_WORDS)})" for n in range(lines)]


def tool_call(chance: random.Random) -> tuple[str, Json, Any, Any]:
    """A tool, its input, what the model saw, and the client's own record of the result."""
    seed, kind = chance.randrange(400), chance.random()
    path, lines = f"/home/dev/app/src/module_{seed}.py", source(seed, 20 + seed // 2)
    if kind < 0.25:
        shown = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1))
        return "Read", {"file_path": path}, shown, {"file": {"content": "\n".join(lines)}}
    if kind < 0.40:
        hits = "\n".join(f"src/module_{seed}.py:{n}:{lines[n]}" for n in range(20))
        return "Bash", {"command": f"grep -rn name_{seed} src"}, hits, {"stdout": hits}
    if kind < 0.45:
        passed = "".join(f"tests/test_app.py::test_{n} PASSED\n" for n in range(seed // 5))
        text = f"{passed}===== {seed // 5} passed in 0.{seed}s ====="
        return "Bash", {"command": "pytest -v"}, text, {"stdout": text}
    if kind < 0.453:
        picture = {"type": "image", "source": {"type": "base64", "data": _PICTURE}}
        return "Read", {"file_path": "/home/dev/app/shot.png"}, [picture], picture
    edit = {"file_path": path, "old_string": lines[0], "new_string": "\n".join(lines[:9])}
    return "Edit", edit, f"The file {path} has been updated.", {"originalFile": "\n".join(lines)}


def write_transcript(path: Path, size: int) -> None:
    chance, turn = random.Random(path.name), 0
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < size:
            turn += 1
            tool, given, shown, record = tool_call(chance)
            key = f"{path.stem}_{turn:020}"
            when = datetime.fromtimestamp(1_767_225_600 + 5 * turn, UTC).isoformat()
            common = {"timestamp": when, "cwd": "/home/dev/app", "sessionId": path.stem}
            usage = {
                "cache_creation_input_tokens": 900,
                "cache_read_input_tokens": min(900 * turn, 900_000),
                "output_tokens": 200,
            }
            reply = {"id": f"msg_{key}", "model": "claude-sonnet-4-5", "usage": usage}
            use = {"type": "tool_use", "id": f"toolu_{key}", "name": tool, "input": given}
            for block in ({"type": "text", "text": "Next. " * 50}, use):
                row = {**common, "type": "assistant", "message": {**reply, "content": [block]}}
                print(json.dumps(row), file=file)
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": shown}
            row = {"type": "user", "message": {"content": [result]}, "toolUseResult": record}
            print(json.dumps({**common, **row}), file=file)


def main() -> int:
    parser = argparse.ArgumentParser(description="Peak memory of a report.")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--command", default="replay")
    options = parser.parse_args()
    size = options.megabytes * 1_000_000
    cache = tokens.find_vocabulary()
    if cache is None and options.command == "replay":
        parser.error("tiktoken's o200k_base vocabulary is not cached")
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, ".claude", "projects", "-home-dev-app")
        folder.mkdir(parents=True)
        write_transcript(folder / "long.jsonl", size // 3)
        while (written := sum(path.stat().st_size for path in folder.iterdir())) < size:
            write_transcript(folder / f"s{written}.jsonl", min(4_000_000, size - written))
        environment = {"HOME": home, "TIKTOKEN_CACHE_DIR": cache or "", "PATH": os.defpath}
        started = time.monotonic()
        argv = [sys.executable, "-m", "cavefilter", options.command, "--json"]
        report = json.loads(subprocess.check_output(argv, env=environment))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{written / 1e6:,.0f} MB, {report['requests']:,} requests")
    print(f"{time.monotonic() - started:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU")
    print(f"peak memory {peak:.0f} MB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
