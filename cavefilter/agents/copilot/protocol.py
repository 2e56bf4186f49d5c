"""Copilot's hook events and replies. Its hooks run in a chain, each given the last one's result."""

import os

from cavefilter.agents import foreign_hooks
from cavefilter.agents.copilot import masking, session_log, settings, tools
from cavefilter.base.fastjson import Json
from cavefilter.base.files import remove
from cavefilter.model import agent
from cavefilter.model.agent import Event, Reply
from cavefilter.model.other_hook import OtherHook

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
            words = settings.launch_words()
            self.is_planning = settings.is_recall_refused(words)
            # A hook is not given these variables, so their values cannot be masked.
            self.is_ephemeral = "--secret-env-vars" in words
        if self.subagent:  # its losses are not told apart
            return
        if self.kind == agent.AFTER_COMPACTION:
            session_log.note_summary_begun(self.session)
        elif self.kind == agent.START:
            session_log.note_no_summary(self.session)
        elif self.kind == agent.AFTER_TOOL:
            loss = session_log.latest_loss(self.session)
            self.turn = loss or ""
            self.may_fold = loss is not None and not session_log.is_summarising(self.session, loss)

    def __exit__(self, *exception: object) -> None:
        if self.output.saved:
            remove(self.output.saved)

    def transcript(self) -> str:
        """The session's folder, since its log is first written a moment later."""
        return os.path.dirname(settings.transcript(self.session))

    def shown_result(self, call_id: str) -> str | None:
        text = session_log.shown_result(self.session, call_id.partition("-")[0])
        return text and tools.split_status(tools.tool_of("bash", {}), text)[0]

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


def _masked(arguments: Json) -> Json:
    return {
        key: masking.masked(value) if isinstance(value, str) else value
        for key, value in arguments.items()
    }
