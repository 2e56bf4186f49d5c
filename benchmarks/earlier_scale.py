"""Times `recall --earlier`, the compaction hooks and the status line on a large transcript.

Run: python -m benchmarks.earlier_scale [MEGABYTES]
"""

import json
import os
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any

CAVEFILTER = str(Path(sys.executable).with_name("cavefilter"))
RESULT = "".join(f"src/app/part_{n}.py:{n}: value = compute(first, {n})\n" for n in range(30))
CALLS_BETWEEN_COMPACTIONS = 1000


def write(path: Path, size: float) -> None:
    """Each call has a result of 1.4 kB, twice as the client stores it. Every fifth runs tests."""
    parent = None
    with path.open("w") as file:

        def add(kind: str, **fields: Any) -> None:
            nonlocal parent
            row = {"parentUuid": parent, "type": kind, **fields, "uuid": str(uuid.uuid4())}
            row["timestamp"], parent = "2026-03-01T12:00:00Z", row["uuid"]
            print(json.dumps(row, separators=(",", ":")), file=file)

        def compact() -> None:
            add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=parent)

        add("user", message={"content": "The staging port is 48213."})
        compact()
        number = 0
        while file.tell() < size:
            number += 1
            given = {"command": f"rg compute_{number}" if number % 5 else "pytest -q"}
            use = {"type": "tool_use", "id": f"toolu_{number:09}", "name": "Bash", "input": given}
            usage = {"cache_read_input_tokens": 220_000, "cache_creation_input_tokens": 500}
            reply = {"id": f"m{number}", "model": "claude-opus-5-6", "usage": usage}
            add("assistant", message={**reply, "content": [use]})
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": RESULT}
            add("user", message={"content": [result]}, toolUseResult={"stdout": RESULT})
            if number % CALLS_BETWEEN_COMPACTIONS == 0:
                compact()


def measure(args: list[str], given: object, env: dict[str, str]) -> str:
    """The best of three, in CPU time."""
    runs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as stdin:
            stdin.write(json.dumps(given).encode())
            stdin.seek(0)
            command, quiet = [CAVEFILTER, *args], subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=stdin, stdout=quiet, env=env | {"HOME": home})
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = status
        runs.append((used.ru_utime + used.ru_stime, used.ru_maxrss / 1024))
    return "{:5.2f} s {:3.0f} MB".format(*min(runs))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "session.jsonl")
        for megabytes in (0.1, float(sys.argv[1]) if sys.argv[1:] else 200):
            write(path, megabytes * 1e6)
            env = {"PATH": os.defpath, "CAVEFILTER_TRANSCRIPT": str(path)}
            event = {"session_id": "s", "cwd": folder, "transcript_path": str(path)}
            prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "Go."}
            after = {"hook_event_name": "SessionStart", "source": "compact"}
            print(f"{megabytes} MB")
            for name, args, given in (
                ("search", ["recall", "--earlier", r"staging (port|host) is \d+"], {}),
                ("search in vain", ["recall", "--earlier", r"\S{60}"], {}),
                ("status line", ["bill", "--status-line"], event),
                ("hook on a prompt", ["hook"], event | prompt),
                ("hook after a compaction", ["hook"], event | after),
            ):
                print(f"  {name:25}{measure(args, given, env)}")


if __name__ == "__main__":
    main()
