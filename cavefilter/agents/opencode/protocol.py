"""The events that our plugin in opencode sends, and the replies that it takes."""

import os

from cavefilter.agents.opencode import settings, tools
from cavefilter.agents.opencode.tools import ToolLimits
from cavefilter.agents.saved_output import AlreadyCut, size_if_fresh
from cavefilter.base import places
from cavefilter.base.fastjson import Json, at
from cavefilter.model import agent
from cavefilter.model.agent import Event, OtherHook, Reply
from cavefilter.model.tool import SHELL, ToolOutput

VERSION = 1
# No call runs while a summary is written, so its start stands for its end too.
_KINDS = {"tool": agent.AFTER_TOOL, "prompt": agent.PROMPT, "compacting": agent.AFTER_COMPACTION}


def parse(payload: Json) -> Event | None:
    kind = _KINDS.get(str(payload.get("event")))
    # Without the settings, we would not know of the other plugins.
    is_known = payload.get("version") == VERSION and isinstance(payload.get("settings"), dict)
    return _Event(kind, payload) if kind and is_known else None


class _Event(Event):
    agent = "opencode"

    def __init__(self, kind: str, payload: Json) -> None:
        super().__init__(kind, payload)
        self.session, self.cwd = self._field("sessionID"), self._field("directory")
        self.is_ephemeral = os.environ.get("OPENCODE_DB") == ":memory:"
        self.takes_note = kind == agent.PROMPT
        self.takes_message = kind != agent.AFTER_COMPACTION
        if kind == agent.PROMPT:
            # `opencode run` puts an argument that holds a space in quotes.
            self.text, self.turn = self._field("prompt").strip(' \n"'), self._field("messageID")
        elif kind == agent.AFTER_TOOL:
            self.tool = tools.tool_of(self._field("tool"), payload.get("args") or {})
            # It changes whenever the model has lost a result, and all is then forgotten.
            self.call_id, self.turn = self._field("callID"), self._field("stretch")
            # Pruning would clear the result that a fold points to, and keep the fold.
            self.may_fold = bool(self.turn) and not at(payload, "settings", "compaction", "prune")
            self.is_planning = settings.is_recall_refused(*payload.get("permissions", ()))
            if self.tool.kind == SHELL and (folder := self.tool.asked.get("workdir")):
                self.cwd = os.path.normpath(os.path.join(self.cwd, str(folder)))

    def __enter__(self) -> None:
        if self.kind != agent.AFTER_TOOL:
            return
        chosen = at(self.payload, "settings", "tool_output")
        limits = ToolLimits(at(chosen, "max_bytes"), at(chosen, "max_lines"))
        if (blocks := self.payload.get("blocks")) is not None:
            # opencode cuts the blocks as one text, which our limits for each cannot express.
            is_plain = len(blocks) == 1 or not limits.truncates("\n\n".join(blocks), False)
            self.output = ToolOutput(blocks, limits=limits, is_replaceable=is_plain)
        elif self.tool.kind == SHELL:
            self.output = self._of_command(limits)
        elif self.tool.name in ("read", "glob") and not self._field("outputPath"):
            self.output = tools.recorded(self.tool, self._field("output"), failed=False)

    def render(self, reply: Reply) -> Json | None:
        texts = [tools.shown_window(reply.window)] if reply.window else reply.texts
        answer: Json = {"note": reply.note, "message": reply.message}
        if texts and "output" in self.payload:
            before, _, after = tools.split_frame(self.tool, self._field("output"))
            answer["output"] = before + texts[0] + after
        else:
            answer["blocks"] = texts
        return {key: value for key, value in answer.items() if value} or None

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        return settings.hooks_among(at(self.payload, "settings", "plugin") or [])

    def transcript(self) -> str:
        """All conversations are in one database there, and none expires."""
        return os.path.join(places.data_home(), "opencode")

    def shown_result(self, call_id: str) -> str | None:
        """The plugin passes on only a result that the model got in another form than ours."""
        text: str | None = at(self.payload, "altered", call_id)
        return text

    def _of_command(self, limits: ToolLimits) -> ToolOutput:
        shown, path = self._field("output"), self._field("outputPath")
        code = self.payload.get("exit")
        output = ToolOutput([shown], exit_code=code, is_finished=code is not None)
        if path and output.is_finished:
            if size := size_if_fresh(path):
                output.saved, output.limits = path, AlreadyCut(limits, size, shown)
            output.is_finished = bool(size)
        return output
