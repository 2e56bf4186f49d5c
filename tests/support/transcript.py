"""Writes transcripts in Claude Code's format, and reads any agent's."""

import json
import uuid
from datetime import UTC, datetime

from cavefilter.bill.assembly import conversations
from cavefilter.bill.sources import Sources
from cavefilter.config import Config
from cavefilter.model.prices import Prices
from cavefilter.model.tool import Window
from cavefilter.report.selection import Selection

SOURCE = "\n".join(f"value_{n} = compute(first, second, {n})" for n in range(300))
FILE = Window("/src/app/a.py", 1, SOURCE).numbered()


def read(*paths):
    """The conversations, and the notices on what could not be counted."""
    sources = Sources([str(path) for path in paths], Selection())
    return list(conversations(sources, Prices(Config().values))), sources.uncounted()


class Transcript:
    """Writes the lines that the client would."""

    def __init__(self, path, **common):
        self.path, self.common = path, {"cwd": "/src/app", **common}
        self.time = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
        path.parent.mkdir(parents=True, exist_ok=True)

    def line(self, kind, **fields):
        self.time += 1
        when = datetime.fromtimestamp(self.time, UTC).isoformat()
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps({"type": kind, "timestamp": when, **self.common, **fields}), file=file)

    def request(self, *blocks, read=50_000, write=1000, model="claude-sonnet-4-5", **more):
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, **more}
        message = {"id": uuid.uuid4().hex, "model": model, "usage": usage, "stop_reason": "end"}
        for index, block in enumerate(({"type": "text", "text": "Next."}, *blocks)):
            usage["output_tokens"] = 100 if index == len(blocks) else 1
            self.line("assistant", message={**message, "content": [block]})

    def call(self, tool, given, text, failed=False, **usage):
        key = uuid.uuid4().hex
        self.request({"type": "tool_use", "id": key, "name": tool, "input": given}, **usage)
        result = {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": failed}
        self.line("user", message={"content": [result]})
        return key

    def read(self):
        return self.call("Read", {"file_path": "/src/app/a.py"}, FILE)

    def bash(self, command, text, **options):
        return self.call("Bash", {"command": command}, text, **options)

    def compact(self):
        self.line("system", subtype="compact_boundary")

    def prompt(self, text="Go."):
        self.line("user", message={"content": text})

    def attach(self, kind, **fields):
        self.line("attachment", attachment={"type": kind, **fields})
