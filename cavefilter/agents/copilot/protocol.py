"""Copilot's hook events and replies. Its hooks run in a chain, each given the last one's result.

Only the start of a summary has a hook. Its end, and every other loss, is in the session's log.
"""

import os

from cavefilter.agents import foreign_hooks, process
from cavefilter.agents.copilot import masking, settings, tools
from cavefilter.base import fastjson, files, places
from cavefilter.base.fastjson import Json, at
from cavefilter.model import agent
from cavefilter.model.agent import Event, OtherHook, Reply

# A payload does not name its event. So each has a field here that those after it lack.
EVENTS = {
    "postToolUse": ("toolResult", agent.AFTER_TOOL),
    # No event follows a summary, so its start stands for its end too.
    "preCompact": ("trigger", agent.AFTER_COMPACTION),
    "subagentStart": ("agentName", agent.SUBAGENT_START),
    "sessionStart": ("source", agent.START),
    "userPromptSubmitted": ("prompt", agent.PROMPT),
}
_TAKE_A_NOTE = (agent.START, agent.PROMPT, agent.SUBAGENT_START)
# Quotes are escaped inside an event's text, so no output can pass for one of these.
_LOSSES = (
    b'\n{"type":"session.compaction_complete"',
    b'\n{"type":"session.truncation"',
    b'\n{"type":"session.context_cleared"',
)
# Far more than is written between two calls.
_TAIL_BYTES = 2 << 20


def parse(payload: Json) -> Event | None:
    kind = next((kind for field, kind in EVENTS.values() if field in payload), None)
    # A subagent's task comes as a prompt too.
    if not kind or (kind == agent.PROMPT and payload.get("agentId")) or _is_second_copy():
        return None
    return _Event(kind, payload)


def _is_second_copy() -> bool:
    """With a project's hooks beside the user's, one would be given the other's result."""
    running, own = os.environ.get("COPILOT_HOOK_DIR"), os.path.join(settings.home(), "hooks")
    if not running or os.path.realpath(running) == os.path.realpath(own):
        return False
    return os.path.isfile(os.path.join(own, settings.HOOKS_FILE))


class _Event(Event):
    agent = "copilot"

    def __init__(self, kind: str, payload: Json) -> None:
        super().__init__(kind, payload)
        self.cwd, self.subagent = self._field("cwd"), self._field("agentId")
        self.session = (self.subagent and self._field("parentAgentId")) or self._field("sessionId")
        # Copilot updates itself into a folder named for the version.
        version = os.path.basename(os.environ.get("COPILOT_CLI_RESOLVED_DIST_DIR", ""))
        self.client_version = version if version[:1].isdigit() else ""
        self.takes_note = kind in _TAKE_A_NOTE
        self.takes_message = kind in (agent.AFTER_TOOL, agent.PROMPT)
        if kind == agent.PROMPT:
            # A rewind fires no event, but takes a prompt. So every prompt starts afresh.
            self.text, self.may_fold = self._field("prompt").strip(), True
        elif kind == agent.AFTER_TOOL:
            arguments = payload.get("toolArgs")
            asked = arguments if isinstance(arguments, dict) else {"input": arguments}
            self.tool = tools.tool_of(self._field("toolName"), _masked(asked))
            self.call_id = f"{self._field('timestamp')}-{os.getpid()}"

    def __enter__(self) -> None:
        if self.kind == agent.AFTER_TOOL:
            result = self.payload["toolResult"]
            self.output = tools.output_of(self.tool, result["textResultForLlm"], self.cwd)
            self.output.is_replaceable = result.get("resultType") == "success"
            flags = process.agent_flags()
            self.is_planning = settings.is_recall_refused(flags)
            # A hook is not given these variables, so their values cannot be masked.
            self.is_ephemeral = "--secret-env-vars" in flags
        if not self.subagent:  # its losses are not told apart
            self._follow_losses()

    def _follow_losses(self) -> None:
        """Calls go on while a summary is written, and it may yet take the place of their results.

        So its start leaves a note, and nothing is folded until the log shows a later loss.
        """
        name = f"summary-1-{files.digest(files.encode(self.session))}"
        note, loss = os.path.join(places.data_dir(), "sessions", name), _latest_loss(self.session)
        begun = files.encode(f"after {loss}")
        if self.kind == agent.AFTER_COMPACTION:
            try:
                files.write_atomically(note, begun)
            except OSError:  # with no store, nothing is remembered either
                pass
        elif self.kind == agent.START:
            files.remove(note)
        elif self.kind == agent.AFTER_TOOL and loss is not None:
            self.turn, self.may_fold = loss, files.read_bytes(note) != begun
            if self.may_fold:
                files.remove(note)

    def __exit__(self, *exception: object) -> None:
        if self.output.saved:
            files.remove(self.output.saved)

    def transcript(self) -> str:
        """The session's folder, since its log is first written a moment later."""
        return os.path.dirname(settings.transcript(self.session))

    def shown_result(self, call_id: str) -> str | None:
        """A hook is told no call's id, so the log is searched by the hook's timestamp."""
        timestamp, asked = call_id.partition("-")[0], None
        results: dict[str, str] = {}
        for line in files.lines_from_end(settings.transcript(self.session), _TAIL_BYTES):
            event = fastjson.loads_or_none(files.decode(line))
            kind, data = at(event, "type"), at(event, "data")
            if kind == "tool.execution_complete":
                results[at(data, "toolCallId")] = at(data, "result", "content")
            elif kind == "hook.start" and str(at(data, "input", "timestamp")) == timestamp:
                asked = at(data, "input", "toolArgs")
            elif kind == "tool.execution_start" and asked and at(data, "arguments") == asked:
                text = results.get(at(data, "toolCallId"))
                return text and tools.split_status(tools.tool_of("bash", {}), text)[0]
        return None

    def render(self, reply: Reply) -> list[Json] | None:
        lines: list[Json] = []
        if reply.message:
            lines.append({"type": "progress", "message": reply.message})
        if reply.window or reply.texts:
            result = self.payload["toolResult"]
            status = tools.split_status(self.tool, result["textResultForLlm"])[1]
            text = tools.shown_window(reply.window) if reply.window else "".join(reply.texts or ())
            lines.append({"modifiedResult": {**result, "textResultForLlm": text + status}})
        elif reply.note:
            lines.append({"additionalContext": reply.note})
        return lines or None

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        hooks = settings.hooks_on_call(self.tool.name, self.cwd, self.session)
        return hooks + foreign_hooks.behind_unread_flags("Copilot")


def _latest_loss(session: str) -> str | None:
    """Names the latest loss, if it was lately. None if the log cannot be read."""
    path = settings.transcript(session)
    try:
        with open(path, "rb") as file:
            start = file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
            tail = file.read()
    except FileNotFoundError:  # it is first written a moment after the session starts
        return "" if os.path.isdir(os.path.dirname(path)) else None
    except (OSError, ValueError):
        return None
    offset = max(map(tail.rfind, _LOSSES))
    return str(start + offset) if offset >= 0 else ""


def _masked(arguments: Json) -> Json:
    return {
        key: masking.masked(value) if isinstance(value, str) else value
        for key, value in arguments.items()
    }
