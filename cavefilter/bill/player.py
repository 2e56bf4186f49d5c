"""Runs one conversation's tool results through the engine, and counts the tokens saved."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from cavefilter import agents
from cavefilter.bill.assembly import UNKNOWN_TOOL
from cavefilter.bill.conversation import Result
from cavefilter.bill.sources import Source
from cavefilter.engine import core
from cavefilter.engine.core import Engine, Replacement
from cavefilter.model import markers
from cavefilter.model.call import Call
from cavefilter.model.exchange import ResultText, Use
from cavefilter.model.tool import READ, SHELL, Tool, ToolOutput
from cavefilter.model.transcript import (
    Compaction,
    Event,
    Handled,
    Mode,
    Place,
    Reply,
    ToolResult,
    ToolUse,
)
from cavefilter.shell import hints
from cavefilter.store.contexts import context_key

_OUR_COMMAND = re.compile(r"(?:^|[;&|(\n]) *(?:\S{0,300}/)?cavefilter\s")


class TokensSaved(NamedTuple):
    """The tokens that would have been saved on one result, by the feature that saves them."""

    filters: int = 0
    line_numbers: int = 0
    # Further savings that need the proxy: on a failed command, on the commands in a script, and on
    # line numbers where the mod does not thin them.
    failed_commands: int = 0
    scripts: int = 0
    sparse_line_numbers: int = 0


class ReplayedResult(NamedTuple):
    result: Result
    place: Place
    # The name of a shell command, such as `git status`, and the name of a file. Either may be
    # empty.
    command: str
    file: str
    tokens: int
    savings: TokensSaved
    was_handled: bool


class Player:
    """Listens to one conversation's events, and treats each result as a default install would."""

    def __init__(self, source: Source, engine: Engine, count: Callable[[str], int]) -> None:
        self.source = source
        # By subagent.
        self.results: dict[str, list[ReplayedResult]] = defaultdict(list)
        self.files: set[str] = set()
        # The mod ran in this conversation, so the transcript's results are compacted already.
        self.has_mod = False
        self._engine, self._count = engine, count
        self._tools = agents.part(source.agent, "tools")
        self._prompt_savings = agents.part(source.agent, "prompt_savings")
        self._envelope = agents.part(source.agent, "envelope")
        # Each call that has no result yet, with the model that made it.
        self._uses: dict[tuple[str, str], tuple[ToolUse, str]] = {}
        # A hook's row follows the result that it replaced, so results wait for the next reply.
        self._waiting: dict[str, list[tuple[Place, ToolResult, Result, ToolUse, str]]] = {}
        self._handled: set[str] = set()
        self._planning: set[str] = set()
        # A transcript does not say which tools a subagent had, until it uses them.
        self._with_shell = {""}
        self._reply = ""

    def on_event(self, place: Place, event: Event, result: Result | None) -> None:
        match event:
            case Reply():
                if event.id != self._reply:
                    self._flush(place.subagent)
                self._reply = event.id
                self.files.add(place.path)
                for use in event.uses:
                    self._uses[place.subagent, use.id] = (use, event.metered.model)
            case ToolResult() if result:
                unknown = (ToolUse(event.id, UNKNOWN_TOOL, {}), "")
                call = self._uses.pop((place.subagent, event.id), unknown)
                self._waiting.setdefault(place.subagent, []).append((place, event, result, *call))
            case Handled():
                self._handled.add(event.id)
                self.has_mod |= not event.id
            case Mode():
                (self._planning.add if event.name == "plan" else self._planning.discard)(place.path)
            case Compaction():
                self._flush(place.subagent)
                self._engine.forget(self.source.transcript.id, place.subagent)

    def finish(self) -> None:
        for subagent in list(self._waiting):
            self._flush(subagent)

    def _flush(self, subagent: str) -> None:
        for place, event, result, use, model in self._waiting.pop(subagent, ()):
            tool = self._tools.tool_of(use.tool, use.input)
            output = self._tools.recorded(tool, event.text, event.failed)
            # A relay may give every call the same id.
            call = self._call(place, f"{use.id}:{place.line}", tool, output, model)
            handled = self.has_mod or use.id in self._handled or _looks_compacted(tool, event.text)
            self._handled.discard(use.id)
            tokens = self._count(event.text)
            # A Read goes through the engine even if it was handled, so that later ones can fold on
            # it.
            is_allowed = not handled or tool.kind == READ
            is_allowed &= self._engine.config.flag("hook.replace_output")
            replacement = self._engine.handle_result(tool, output, call, is_allowed)
            if handled:
                savings = TokensSaved()
            elif output.window:
                savings = self._read_savings(replacement, call, event.text, tokens)
            elif replacement.texts:
                is_all = list(output.texts) == [event.text]
                before = tokens if is_all else sum(map(self._count, output.texts))
                savings = TokensSaved(before - sum(map(self._count, replacement.texts)))
            else:
                savings = self._proxy_savings(tool, output, call, use, event.text)
            command = ""
            if tool.kind == SHELL:
                command = hints.hint_of_text(tool.command, tool.is_powershell).name
            names = sys.intern(command), sys.intern(os.path.basename(tool.path))
            self.results[subagent].append(
                ReplayedResult(result, place, *names, tokens, savings, handled)
            )

    def _call(self, place: Place, call_id: str, tool: Tool, output: ToolOutput, model: str) -> Call:
        key = context_key(self.source.transcript.id, place.subagent)
        if tool.kind == SHELL:
            self._with_shell.add(place.subagent)
        is_planning = place.path in self._planning
        return Call.of(
            "replay",
            tool,
            output,
            cwd=place.cwd,
            context=key,
            call_id=call_id,
            may_cut=core.may_cut(tool, is_planning, lambda: place.subagent in self._with_shell),
            may_fold=self._tools.MAY_FOLD,
            may_rerun=agents.is_rewritten(self.source.agent),
            again=self._engine.note_request(key, call_id, tool, place.time),
            sets_read_text=bool(self._prompt_savings),
            thins_numbers=bool(self._prompt_savings)
            and not self._prompt_savings.is_small_model(model),
            when=place.time,
        )

    def _read_savings(
        self, replacement: Replacement, call: Call, text: str, tokens: int
    ) -> TokensSaved:
        if not (replacement.texts or replacement.window):
            return TokensSaved()
        row = replacement.rows[0]
        # Older clients padded the numbers. That saving is the client's, not ours.
        whole = tokens if row.baseline == text else self._count(row.baseline)
        shown = whole if row.is_unchanged else self._count(row.shown)
        numbers = shown - self._count(row.thinned) if row.thinned else 0
        if self._engine.config.flag("mod.sparse_line_numbers"):
            return TokensSaved(whole - shown, line_numbers=numbers)
        return TokensSaved(whole - shown, sparse_line_numbers=numbers)

    def _proxy_savings(
        self, tool: Tool, output: ToolOutput, call: Call, use: ToolUse, text: str
    ) -> TokensSaved:
        """What the proxy could save on a failed command or a script, which no hook can change."""
        if output.is_replaceable:
            return TokensSaved()
        if output.exit_code:
            return TokensSaved(
                failed_commands=self._filter_savings(tool, output, call, self._count)
            )
        if not self._envelope or tool.kind == SHELL:
            return TokensSaved()
        result = ResultText(b"", use.id, text, (), [text], 0, use=Use(use.id, use.tool, use.input))
        saved = 0
        for each in self._envelope.open_up(result, [], True).outputs:
            if each.tool.kind == SHELL:
                count = self._count_quoted if each.quoted else self._count
                printed = ToolOutput([each.text], exit_code=each.exit_code)
                saved += self._filter_savings(each.tool, printed, call, count)
        return TokensSaved(scripts=saved)

    def _count_quoted(self, text: str) -> int:
        return self._count(json.dumps(text, ensure_ascii=False))

    def _filter_savings(
        self, tool: Tool, output: ToolOutput, call: Call, count: Callable[[str], int]
    ) -> int:
        """Return the saving without folds: the model never saw this form of the output."""
        output = ToolOutput(output.texts, exit_code=output.exit_code)
        if not core.may_change(tool, output):
            return 0
        alone = Call.of(call.door, tool, output, cwd=call.cwd, may_cut=call.may_cut, when=call.time)
        alone.may_rerun = call.may_rerun
        compact = self._engine.compact(output.texts[0], alone)
        return count(output.texts[0]) - count(compact.text) if compact.changed else 0


def _looks_compacted(tool: Tool, text: str) -> bool:
    """Recognise our marker or prefix, for transcripts in which no hook's row shows our work."""
    return tool.kind != READ and bool(markers.ids_in(text) or _OUR_COMMAND.search(tool.command))
