"""Plays the client's part in a tool call: the hooks, the mod, the shell and the size limits.

It stands in for the client where each call needs a new context, or its peak memory measured.
Unlike the client, it takes grep and find from PATH.
"""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from benchmarks.downloads import BenchmarkError
from benchmarks.setups import OURS, Json, Setup
from cavefilter.agents.claude_code import mod
from cavefilter.agents.claude_code.tools import LIMITS

# The client reports status 1 as success when one of these ends the command.
_STATUS_1_IS_FINE = re.compile(
    r"(?:^|[|;&] *)(?:grep|rg|diff|find|test|git (?:diff|grep))\b[^|;&]*$"
)
# A child inherits its parent's peak memory, so a small process has to stand in between.
_METER = """import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=open(sys.argv[1], "a"))
sys.exit(os.waitstatus_to_exitcode(status))"""


@dataclass(frozen=True)
class Outcome:
    ran: str  # the command after any rewrite
    status: int
    printed: str  # before hooks and size limits
    shown: str
    seconds: float


class Session:
    def __init__(self, setup: Setup, cwd: Path, metered: bool = False) -> None:
        self._setup = setup
        self._cwd = cwd
        self._id = str(uuid.uuid4())
        self._env = {**setup.env, "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self._id}
        self._peaks = setup.home / f"peaks-{self._id}" if metered else None
        self._outputs = setup.home / "claude-0" / "project" / self._id / "tasks"
        self._outputs.mkdir(parents=True)
        # The time for which the client would have waited.
        self.seconds = 0.0
        self.child = self._start_child() if setup.name == OURS else None

    def close(self) -> None:
        if self.child:
            self.child.communicate()

    def peak_bytes(self) -> int:
        """Of the largest single process, in a metered session that has been closed."""
        assert self._peaks
        return max(map(int, self._peaks.read_text().split()))

    def bash(self, command: str) -> Outcome:
        before = self.seconds
        call = _call("Bash", {"command": command})
        reply = self._send("PreToolUse", call) | self._ask("call", call)
        call["tool_input"] = reply.get("updatedInput", call["tool_input"])
        ran = call["tool_input"]["command"]
        path = self._outputs / "command.output"
        path.unlink(missing_ok=True)
        self._tell("watch", call)
        with path.open("ab") as file:
            status = self._run(["bash", "-c", ran], output=file.fileno()).returncode
        with path.open("rb") as file:
            printed = file.read(10_000_000).decode("utf-8", "replace").lstrip("\n").rstrip()
        if failed := status > 1 or bool(status and not _STATUS_1_IS_FINE.search(ran)):
            shown = LIMITS.as_shown(f"Exit code {status}\n{printed}", failed=True)
            reply = self._send("PostToolUseFailure", {**call, "error": shown})
        else:
            call["tool_response"] = _bash_response(printed, path)
            reply = self._send("PostToolUse", call)
            replaced = reply.get("updatedToolOutput", {}).get("stdout", printed)
            shown = LIMITS.as_shown(replaced, failed=False)
        shown = self._compacted(call, shown or "(Bash completed with no output)", failed)
        if context := reply.get("additionalContext"):
            shown += f"\n{context}"
        return Outcome(ran, status, printed, shown, self.seconds - before)

    def read(self, path: Path) -> float:
        """The seconds that were added to a Read."""
        before = self.seconds
        call = _call("Read", {"file_path": str(path)})
        self._send("PreToolUse", call)
        content = path.read_text()
        count = content.count("\n") + 1
        file = {"filePath": str(path), "content": content, "startLine": 1}
        response = {"type": "text", "file": {**file, "numLines": count, "totalLines": count}}
        self._send("PostToolUse", {**call, "tool_response": response})
        numbered = (f"{number}\t{line}" for number, line in enumerate(content.split("\n"), 1))
        self._compacted(call | {"thins": True}, "\n".join(numbered), failed=False)
        return self.seconds - before

    def _start_child(self) -> subprocess.Popen[bytes]:
        """As the mod does while a conversation opens, so this is not timed."""
        claims = ("CLAUDE_PID", mod.LIVE_VARIABLE, mod.REWRITES_VARIABLE)
        self._env |= dict.fromkeys(claims, str(os.getpid()))
        self.child = subprocess.Popen(
            self._metered([str(self._setup.store / "bin" / "cavefilter"), "--serve-mod"]),
            env=self._env | {"CLAUDE_CODE_TMPDIR": str(self._setup.home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ask("hello", {})
        self._ask("start", {})
        self.seconds = 0.0
        return self.child

    def _compacted(self, call: Json, text: str, failed: bool) -> str:
        answer = self._ask("result", call | {"texts": [text], "is_error": failed, "has_run": True})
        before = self.seconds
        self._ask("shown", {"ids": [call["tool_use_id"]], "is_kept": True})
        self.seconds = before  # the mod does not wait for this
        return str(answer.get("texts", [text])[0])

    def _tell(self, op: str, fields: Json) -> None:
        if self.child and self.child.stdin:
            message = {"op": op, **self._common(), "mods": [], "model": "claude-opus", **fields}
            self.child.stdin.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            self.child.stdin.flush()

    def _ask(self, op: str, fields: Json) -> Json:
        if not (self.child and self.child.stdout):
            return {}
        started = time.perf_counter()
        self._tell(op, fields)
        answer = dict(json.loads(self.child.stdout.readline()))
        self.seconds += time.perf_counter() - started
        if answer.get("has_failed"):
            raise BenchmarkError(f"the mod's child failed at `{op}`")
        return answer

    def _common(self) -> Json:
        ids = {"session_id": self._id, "prompt_id": self._id}
        return {**ids, "permission_mode": "default", "cwd": str(self._cwd)}

    def _metered(self, argv: list[str]) -> list[str]:
        meter = [sys.executable, "-IS", "-c", _METER, str(self._peaks)]
        return [*meter, *argv] if self._peaks else argv

    def _send(self, name: str, call: Json) -> Json:
        event = {"hook_event_name": name, **self._common(), **call}
        reply: Json = {}
        for group in self._setup.hooks.get(name, ()):
            if re.fullmatch(group.get("matcher", ".*"), call["tool_name"]):
                for handler in group["hooks"]:
                    reply |= self._handle(handler, event).get("hookSpecificOutput", {})
        return reply

    def _handle(self, handler: Json, event: Json) -> Json:
        before = self.seconds
        argv = ["sh", "-c", handler["command"]]
        if "args" in handler:
            argv = [handler["command"], *handler["args"]]
        done = self._run(argv, json.dumps(event, separators=(",", ":")).encode())
        if handler.get("async"):
            self.seconds = before
            return {}
        return dict(json.loads(done.stdout or "{}"))

    def _run(
        self, argv: list[str], stdin: bytes | None = None, output: int = subprocess.PIPE
    ) -> subprocess.CompletedProcess[bytes]:
        """A hook gets `stdin`. A command gets none, and one file for both of its streams."""
        started = time.perf_counter()
        done = subprocess.run(
            self._metered(argv),
            cwd=self._cwd,
            env={**self._env, "CLAUDE_PROJECT_DIR": str(self._cwd)} if stdin else self._env,
            input=stdin,
            stdin=None if stdin else subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            check=False,
        )
        self.seconds += time.perf_counter() - started
        return done


def _call(tool: str, tool_input: Json) -> Json:
    return {"tool_name": tool, "tool_input": tool_input, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}


def _bash_response(printed: str, path: Path) -> Json:
    response = {"stdout": printed[: LIMITS.success_chars], "stderr": ""}
    flags = {"interrupted": False, "isImage": False, "noOutputExpected": False}
    if not LIMITS.truncates(printed, failed=False):
        return {**response, **flags}
    saved = {"persistedOutputPath": str(path), "persistedOutputSize": path.stat().st_size}
    return {**response, **flags, **saved}
