"""A scratch project and data folder, where `doctor` plays an agent against the installed hook."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from cavefilter.base import places
from cavefilter.base.fastjson import at
from cavefilter.model.setup import TrialFailed

_TIMEOUT_SECONDS = 30
SEARCH = "grep -rn compute source"
# The command in a marker. Its path may hold a drive letter's colon, which no space follows.
_RECALL = re.compile(r"(?:\[|: )((?:(?!: )[^\[\]\n])*cavefilter (recall \w+))\]")


def search_output(hits: int) -> str:
    """Return what SEARCH prints, with 66 characters or so for each hit."""
    return "\n".join(
        f"source/package/handlers/module_{hit // 50}.py:{hit + 1}:"
        f"    total_{hit} = compute({hit * 37})"
        for hit in range(hits)
    )


# Enough of them to be cut, and just within what Claude Code passes to a hook.
HITS = search_output(450)


def _printed_by(argv: Sequence[str]) -> str:
    """Return what a program prints, or "" if it does not run."""
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_TIMEOUT_SECONDS
        )
        return output.decode("ascii", "replace")
    return ""


@cache
def client_version(program: str) -> str:
    """Ask a client on PATH for its version: `2.1.358 (Claude Code)` gives `2.1.358`, or else ""."""
    path = shutil.which(program)
    found = re.search(r"\d+(\.\d+)+", _printed_by([path, "--version"])) if path else None
    return found[0] if found else ""


def hook_shell(prefers_git_bash: bool = False) -> list[str]:
    """Return the start of a command line that runs a hook as an agent would, or [] if none can."""
    if os.name != "nt":
        return ["/bin/sh", "-c"]
    shells = [
        [name, "-NoProfile", "-NonInteractive", "-Command"] for name in ("pwsh", "powershell")
    ]
    if prefers_git_bash:
        git = shutil.which("git")
        beside_git = [str(above / "bin/bash.exe") for above in Path(git or "").parents[1:3]]
        named = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH")
        shells[:0] = [[bash, "-c"] for bash in ([named] if named else beside_git)]
    return next((shell for shell in shells if "ready" in _printed_by([*shell, "echo ready"])), [])


class Trial:
    """Its methods raise TrialFailed."""

    def __init__(self, scratch: Path, agent: str, hidden: tuple[str, ...], shell: list[str]):
        self.scratch, self.project = scratch, scratch / "project"
        self._agent, self._shell = agent, shell
        hidden += ("CAVEFILTER_", "GIT_")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(hidden)},
            "XDG_DATA_HOME": str(scratch / "data"),
            "XDG_CONFIG_HOME": str(scratch / "config"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "LC_ALL": "C",
        }

    def run(self, argv: Sequence[str], stdin: str = "") -> str:
        try:
            done = subprocess.run(
                argv,
                input=stdin,
                cwd=self.project,
                env=self.environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise TrialFailed(f"`{argv[-1]}` did not run: {error}") from None
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise TrialFailed(f"`{argv[-1]}` ended with status {done.returncode}: {reason}")
        return done.stdout

    def shell(self, command: str, stdin: str = "") -> str:
        return self.run([*self._shell, command], stdin)

    def cavefilter(self, *args: str, stdin: str = "") -> str:
        return self.run([sys.executable, "-P", "-m", "cavefilter", *args], stdin)

    def event(self, name: str, tool: str, command: str) -> dict[str, Any]:
        """Return a hook's input, in the form that Claude Code, Codex and Gemini CLI share."""
        return {
            "hook_event_name": name,
            "session_id": "doctor",
            "cwd": str(self.project),
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": {"command": command},
            "tool_use_id": f"call_{name}",
        }

    def after_search(self, name: str, tool: str, response: object) -> dict[str, Any]:
        return self.event(name, tool, SEARCH) | {"tool_response": response}

    def ask(self, hook: str, payload: Mapping[str, Any], *keys: str) -> str:
        """Return the text under `keys` in the reply of the shell text `hook`, or ""."""
        if not hook:
            raise TrialFailed("our hook for this step is missing from the settings")
        event = json.dumps(payload)
        if self._shell:
            reply = self.shell(hook, event)
        else:
            reply = self.cavefilter("hook", self._agent, stdin=event)
        try:
            value = at(json.loads(reply or "{}"), *keys)
        except ValueError:
            raise TrialFailed(f"the hook's reply is not JSON: {reply[:200]!r}") from None
        return value if isinstance(value, str) else ""

    def recall(self, shown: str) -> str:
        """Follow the marker in what the hook made of HITS, and describe the step."""
        marker = _RECALL.search(shown)
        if not marker:
            raise TrialFailed("the hook did not compact a long search result")
        recalled = self.shell(marker[1]) if self._shell else self.cavefilter(*marker[2].split())
        if recalled.strip() != HITS:
            raise TrialFailed(f"`{marker[1]}` did not print the original")
        how = "" if self._shell else " (no shell was found, so cavefilter was started directly)"
        return f"a long search result is compacted, and its marker recalls the original{how}"


@contextmanager
def started(agent: str, *hidden: str, prefers_git_bash: bool = False) -> Iterator[Trial]:
    """Variables that start with the agent's name, or with one of `hidden`, are not passed on."""
    with tempfile.TemporaryDirectory(prefix="cavefilter-doctor-") as scratch:
        shell = hook_shell(prefers_git_bash)
        trial = Trial(Path(scratch).resolve(), agent, (agent.upper(), *hidden), shell)
        trial.project.mkdir()
        # The hooks look for the launcher in the data folder.
        launchers = Path(places.launcher()).parent
        if launchers.is_dir():
            shutil.copytree(launchers, trial.scratch / "data" / "cavefilter" / "bin")
        yield trial
