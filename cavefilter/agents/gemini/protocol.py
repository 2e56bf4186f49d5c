"""Gemini CLI's hook events and replies."""

import os

from cavefilter.agents import foreign_hooks
from cavefilter.agents.gemini import handover, settings, tools
from cavefilter.base.escaping import printable
from cavefilter.base.fastjson import Json
from cavefilter.model import agent
from cavefilter.model.agent import Event, OtherHook, Reply
from cavefilter.model.limits import SMALLEST_FILTERED_CHARS
from cavefilter.model.tool import SHELL

_KINDS = {"AfterTool": agent.AFTER_TOOL, "BeforeAgent": agent.PROMPT}
# As many as the client shows of a command's output.
_LINES_FOR_USER = 15
NO_FOLDER = (
    "No output is compacted: Gemini CLI's temporary folder lies inside the workspace, or cannot "
    "be used. Start it in a project's folder."
)


def parse(payload: Json) -> Event | None:
    if payload.get("original_request_name"):  # a tail call, which has now been read
        path = payload["tool_input"].get("file_path")
        handover.discard(str(path), str(payload.get("transcript_path")))
        return None
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    return _Event(kind, payload) if kind else None


class _Event(Event):
    agent = "gemini"
    may_fold = tools.MAY_FOLD
    takes_message = True

    def __init__(self, kind: str, payload: Json) -> None:
        super().__init__(kind, payload)
        self.session, self.cwd = self._field("session_id"), self._field("cwd")
        self.is_ephemeral = not self.transcript()
        self._path = ""
        if kind == agent.AFTER_TOOL:
            self.tool = tools.tool_of(self._field("tool_name"), payload["tool_input"])
            # The client names no call, so its log is searched by the command.
            self.call_id = f"{handover.key_of(self.tool.command)}-{os.urandom(4).hex()}"
            return
        self.takes_note = True
        # What a SessionStart hook adds comes before the user's words.
        self.text = self._field("prompt").rpartition("</hook_context>")[2].strip()

    def __enter__(self) -> None:
        if self.tool.kind != SHELL:
            return
        response = self.payload["tool_response"]
        layers = settings.layers(self.cwd)
        self._framed = tools.Framed(str(response["llmContent"]), tools.limits_in_force(layers))
        self.output = output = self._framed.output
        if tools.is_summarised(layers, output):
            output.is_replaceable = False
        if output.is_replaceable and len(output.texts[0]) >= SMALLEST_FILTERED_CHARS:
            self._path = handover.new_path(self.transcript(), self.cwd)
            self.notice = handover.obstacle(self.cwd, self._path) if self._path else NO_FOLDER
        output.is_replaceable = bool(self._path) and not (self.notice or response.get("error"))

    def render(self, reply: Reply) -> Json | None:
        answer: Json = {"systemMessage": reply.message} if reply.message else {}
        specific: Json = {"additionalContext": reply.note} if reply.note else {}
        if reply.texts:
            # A "deny" would replace the result too, but as an error, even after a success.
            handover.write(self._path, self._framed.around(reply.texts[0]))
            request = {"name": settings.READ_TOOL, "args": {"file_path": self._path}}
            specific["tailToolCallRequest"] = request
            # The client now shows the user that read, in place of the command and its output.
            end = reply.texts[0].rstrip().split("\n")[-_LINES_FOR_USER:]
            lines = [f"$ {self.tool.command}", *end, reply.message]
            answer["systemMessage"] = printable("\n".join(lines).rstrip(), keep="\n\t")
            answer["suppressOutput"] = not reply.message  # or a headless run prints it too
        if specific:
            name = self.payload["hook_event_name"]
            answer["hookSpecificOutput"] = {"hookEventName": name, **specific}
        return answer or None

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        if self.tool.kind != SHELL:
            return []
        return settings.hooks_on_shell(self.cwd) + foreign_hooks.behind_unread_flags("Gemini CLI")

    def transcript(self) -> str:
        return self._field("transcript_path")

    def shown_result(self, call_id: str) -> str | None:
        text = handover.shown_result(self.transcript(), call_id.partition("-")[0])
        return text and tools.without_frame(text)
