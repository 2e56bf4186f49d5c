"""Codex's hook events and replies. Only the output of a direct shell call can be replaced.

A hook is told no exit code, nor what the model has lost. We read both from the session's log, which
Codex calls a rollout.
"""

import os
import time

from cavefilter.agents import foreign_hooks
from cavefilter.agents.codex import settings, tools
from cavefilter.base import fastjson
from cavefilter.base.fastjson import Json, at
from cavefilter.base.files import decode, encode, lines_from_end
from cavefilter.model import agent
from cavefilter.model.agent import Event, OtherHook, Reply
from cavefilter.model.tool import SHELL, ToolOutput

KINDS = {
    "PostToolUse": agent.AFTER_TOOL,
    "SessionStart": agent.START,
    "UserPromptSubmit": agent.PROMPT,
    "SubagentStart": agent.SUBAGENT_START,
}
SCRIPT_ADVICE = (
    "Codex's default models run commands from a script, where a hook can change nothing. "
    "Start it with `cavefilter wrap -- codex`, or take the shell out of scripts with "
    "`cavefilter init --agent codex --direct-tools`."
)
_NOTABLE_CHARS = 2_000
_LOGIN_PATH = "/usr/local/bin:/usr/bin:/bin"
_LOSSES = (b'"type":"compacted"', b'"type":"thread_rolled_back"')
# The log is written by another task of the client, which may lag behind the hook.
_WAITS = (0, 0.02, 0.1)
_TAIL_BYTES = 8 << 20


def parse(payload: Json) -> Event | None:
    kind = KINDS.get(str(payload.get("hook_event_name")))
    if kind == agent.START and payload.get("source") == "compact":
        kind = agent.AFTER_COMPACTION
    return _Event(kind, payload) if kind else None


class _Event(Event):
    agent = "codex"
    takes_message = True

    def __init__(self, kind: str, payload: Json) -> None:
        super().__init__(kind, payload)
        self.session, self.subagent = self._field("session_id"), self._field("agent_id")
        self.cwd, self.call_id = self._field("cwd"), self._field("tool_use_id")
        self._rollout = self._field("transcript_path")
        self.is_ephemeral = not self._rollout
        self._opening = _opening(self._rollout)
        self.client_version = str(self._opening.get("cli_version") or "")
        # Each call counts as a turn, so that the log is asked what the model still holds. An
        # event could not be relied on: the user trusts each of our hooks, or does not.
        self.turn = self.call_id or self._field("turn_id")
        # Codex runs every copy of a hook, and would show the replies of all.
        self.installation = str(os.getpid())
        self.takes_note = kind != agent.AFTER_TOOL
        # A script may parse the output or never print it, and the client ignores our reply.
        self._is_direct = not self.call_id.startswith("exec-")
        self.may_fold = tools.MAY_FOLD and self._is_direct and not self.subagent
        self._frame = ""
        if kind == agent.AFTER_TOOL:
            arguments = payload["tool_input"]
            arguments = arguments if isinstance(arguments, dict) else {"input": arguments}
            self.tool = tools.tool_of(self._field("tool_name"), arguments)
            # The same words in another folder are another request.
            self.tool.asked = {**self.tool.asked, "workdir": self.cwd}
        elif kind == agent.PROMPT:
            self.text = self._field("prompt").strip()

    def __enter__(self) -> None:
        shown = self.payload.get("tool_response")
        if self.tool.kind != SHELL or not isinstance(shown, str):
            return
        # Commands run in a login shell, which may reset PATH. A marker must work there too.
        if os.name == "posix":
            os.environ["PATH"] = _LOGIN_PATH
        self.output = ToolOutput([shown], is_replaceable=False)
        if not self._is_direct:
            is_notable = len(shown) >= _NOTABLE_CHARS and not os.environ.get("CAVEFILTER_PROXY")
            self.notice = SCRIPT_ADVICE if is_notable else ""
        elif self._rollout:
            record = _command_record(self._rollout, self.call_id)
            self._frame, self.output = tools.finished(shown, record)

    def render(self, reply: Reply) -> Json | None:
        answer: Json = {"systemMessage": reply.message} if reply.message else {}
        if reply.texts:
            # The turn goes on. A "block" would tell the user and the client that the call failed.
            answer |= {"continue": False, "stopReason": self._frame + reply.texts[0]}
        elif reply.note:
            name = self.payload["hook_event_name"]
            answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": reply.note}
        return answer or None

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        if self.tool.kind != SHELL or not self._is_direct:
            return []
        hooks = settings.hooks_on_shell(str(self._opening.get("cwd") or ""), self.cwd)
        return hooks + foreign_hooks.behind_unread_flags("Codex")

    def transcript(self) -> str:
        return self._rollout

    def offers_shell(self) -> bool:
        return True

    def shown_result(self, call_id: str) -> str | None:
        wanted = b'"call_id":' + encode(fastjson.dumps(call_id))
        for line in lines_from_end(self._rollout, _TAIL_BYTES):
            if wanted in line and b'_call_output",' in line[:200]:
                text = at(fastjson.loads_or_none(decode(line)), "payload", "output")
                return tools.without_frame(text) if isinstance(text, str) else None
        return None

    def still_holds(self, call_id: str) -> bool:
        wanted = b'"call_id":' + encode(fastjson.dumps(call_id))
        try:
            for line in lines_from_end(self._rollout, _TAIL_BYTES):
                if any(loss in line[:200] for loss in _LOSSES):
                    break
                if wanted in line and b'_call",' in line[:200]:
                    return True
        except OSError:
            pass
        return False


def _command_record(path: str, call_id: str) -> Json:
    """The finished command, with its exit code and up to 64 KiB of its output. Or nothing."""
    wanted = b'"type":"CommandExecution","id":' + encode(fastjson.dumps(call_id))
    for wait in _WAITS:
        time.sleep(wait)
        try:
            for line in lines_from_end(path, _TAIL_BYTES):
                if wanted in line:
                    return dict(fastjson.loads(decode(line))["payload"]["item"])
        except (KeyError, OSError):
            break
        except ValueError:  # it is half written
            continue
    return {}


def _opening(path: str) -> Json:
    """How the session began: in which `cwd`, which decides its settings, and `cli_version`."""
    try:
        with open(path, "rb") as file:
            return dict(fastjson.loads(decode(file.readline()))["payload"])
    except (KeyError, OSError, TypeError, ValueError):
        return {}
