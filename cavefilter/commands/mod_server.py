"""`cavefilter --serve-mod`: the child that Claude Code's mod keeps for a conversation.

Each line on stdin is a JSON message, and gets one line back. It ends when stdin does.
"""

import faulthandler
import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

from cavefilter import config
from cavefilter.agents.claude_code import mod, prompt_savings
from cavefilter.agents.claude_code.mod.events import ModEvent, ResultEvent
from cavefilter.agents.claude_code.mod.output_files import OutputFiles
from cavefilter.agents.claude_code.permissions.rewriting import PROGRAMS
from cavefilter.base import estimate, places
from cavefilter.engine.core import Engine
from cavefilter.hook import events, evidence
from cavefilter.model import agent, ticket
from cavefilter.model.call import Call, HistoryRow
from cavefilter.model.limits import SMALLEST_FILTERED_CHARS
from cavefilter.shell import prefix
from cavefilter.store import conversations
from cavefilter.store.contexts import context_key

Json = dict[str, Any]

# The mod gives up sooner. This ends a child that hangs after its client has been killed.
_WATCHDOG_SECONDS = 30
_MOST_UNSHOWN = 64


def serve() -> int:
    server, messages = Server(), SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(server.files, messages), daemon=True).start()
    code = _LoadedCode()
    while (line := messages.get()) and not code.has_changed():
        faulthandler.dump_traceback_later(_WATCHDOG_SECONDS, exit=True)
        sys.stdout.buffer.write(json.dumps(server.answer(json.loads(line))).encode() + b"\n")
        sys.stdout.buffer.flush()
        faulthandler.cancel_dump_traceback_later()
        code.note_new_modules()
    # The listener may be holding stdin, which an orderly exit would wait for.
    os._exit(0)


def _listen(files: OutputFiles, messages: SimpleQueue[bytes]) -> None:
    """A command that is about to start cannot wait for the result before it to be compacted."""
    for line in sys.stdin.buffer:
        if line.startswith(b'{"op":"watch"'):
            message = json.loads(line)
            files.watch(message["tool_use_id"], message["session_id"])
        else:
            messages.put(line)
    messages.put(b"")


class _LoadedCode:
    """Notices an upgrade. The child then exits, and the mod starts the new code."""

    def __init__(self) -> None:
        self._stamps = {sys.argv[0]: self._stamp(sys.argv[0])}
        self._module_count = 0
        self.note_new_modules()

    def note_new_modules(self) -> None:
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            for name, module in list(sys.modules.items()):
                if name.startswith("cavefilter") and (path := module.__file__):
                    self._stamps.setdefault(path, self._stamp(path))

    def has_changed(self) -> bool:
        return any(self._stamp(path) != stamp for path, stamp in self._stamps.items())

    @staticmethod
    def _stamp(path: str) -> tuple[int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


class Server:
    """Each method that is named like a message's `op` answers that message."""

    def __init__(self) -> None:
        self.files = OutputFiles()
        self._count: Callable[[str], int] | None = None
        self._is_ephemeral = False
        # By call: the history's rows, until the client is seen to keep our text.
        self._unshown: dict[str, tuple[Engine, Sequence[HistoryRow]]] = {}

    def answer(self, message: Json) -> Json:
        try:
            if message["op"] != "hello" and config.disabled():
                return {"lines": ["CAVEFILTER_DISABLE is set."]} if "args" in message else {}
            answer: Json = getattr(self, f"on_{message['op']}")(message)
            return answer
        except Exception:
            if os.environ.get("CAVEFILTER_DEBUG"):
                raise
            return {"has_failed": True}

    def on_hello(self, _: Json) -> Json:
        threading.Thread(target=self._load_tokenizer, daemon=True).start()
        return {
            "protocol": mod.PROTOCOL,
            # The mod need not wait for a shorter result, or announce another command.
            "smallest": SMALLEST_FILTERED_CHARS,
            "announced": rf"^\s*({'|'.join(PROGRAMS)})\b|cavefilter|CAVEFILTER",
        }

    def on_start(self, message: Json) -> Json:
        with (event := ModEvent(agent.START, {**message, "hook_event_name": "SessionStart"})):
            behind = [hook for hook in event.mods_behind() if hook.stops_replacing]
            advice = behind[0].advice(places.marker_command()) if behind else ""
            evidence.note_start(event, self._engine(message), advice)
        self._is_ephemeral = event.is_ephemeral
        return {"is_ephemeral": event.is_ephemeral}

    def on_call(self, message: Json) -> Json:
        """Before a command runs. The answer has the fields of a PreToolUse hook's."""
        event = ModEvent(agent.BEFORE_TOOL, {**message, "hook_event_name": "PreToolUse"})
        event.takes_message = False
        reply = events.handle(event, self._engine(message))
        answer: Json = (event.render(reply) or {}).get("hookSpecificOutput", {})
        command = prefix.without(event.tool.command)[0]
        if ticket.VARIABLE in (reply.command or "") and command.split()[0] in PROGRAMS:
            answer |= {"wrapped": command, "mode": message["permission_mode"]}
        return answer

    def on_result(self, message: Json) -> Json:
        event, engine = ResultEvent(message, self.files), self._engine(message)
        if message.get("is_outdated"):
            engine.context(context_key(event.session, event.subagent)).note_missed()
        reply = events.handle(event, engine)
        answer = event.render(reply)
        if reply.texts is None:
            engine.add_to_history(reply.rows)
            return answer
        self._unshown[event.call_id] = engine, reply.rows
        if len(self._unshown) > _MOST_UNSHOWN:
            del self._unshown[next(iter(self._unshown))]
        sizes = [estimate.tokens("\n".join(each["texts"])) for each in (message, answer)]
        return answer | {"sizes": sizes}

    def on_shown(self, message: Json) -> Json:
        for call_id in message["ids"]:
            engine, rows = self._unshown.pop(call_id, (None, ()))
            if engine and message["is_kept"]:
                engine.add_to_history(rows)
        return {}

    def on_plan(self, message: Json) -> Json:
        """What a new conversation does about its fixed prompt."""
        engine = self._engine(message)
        deferrable = set(prompt_savings.DEFERRED_TOOLS).intersection(message["tools"])
        if engine.config.flag("mod.defer_tools"):
            deferrable -= prompt_savings.lately_used_tools(engine.root)
        else:
            deferrable.clear()
        thins = engine.config.flag("mod.sparse_line_numbers") and "Read" in message["tools"]
        sentence = prompt_savings.READ_SENTENCE if thins else ""
        return {"deferrable": sorted(deferrable), "sentence": sentence}

    def on_requests(self, message: Json) -> Json:
        """Books what the plan took out of, and put into, the requests since the last time."""
        engine, call, plan = self._engine(message), _call_of(message), message["plan"]
        if plan["deferred"] and message["main"]:
            unloaded = set(plan["deferred"]) - set(plan["loaded"])
            engine.add_counts(
                "prompt",
                "deferred-tools",
                call,
                before=sum(prompt_savings.DEFERRED_TOOLS[name] for name in unloaded),
                after=prompt_savings.TOKENS_PER_NAME * len(plan["deferred"]),
                requests=message["main"],
            )
        if plan["sentence"]:
            added = prompt_savings.READ_SENTENCE_TOKENS
            engine.add_counts(
                "prompt", "line-numbers", call, before=0, after=added, requests=message["all"]
            )
        return {}

    def on_tool_search(self, message: Json) -> Json:
        self._engine(message).add_counts(
            "tool_search",
            "deferred-tools",
            _call_of(message),
            after=prompt_savings.TOOL_SEARCH_TOKENS,
            context=message["usage"]["context"].get("tokens", 0),
        )
        return {}

    def on_command(self, message: Json) -> Json:
        """`/cavefilter`, `/cavefilter off` and `/cavefilter on`."""
        word, engine = message["args"].strip().lower(), self._engine(message)
        if word in ("off", "on"):
            try:
                conversations.switch(engine.root, message["session_id"], word == "on")
            except OSError as error:
                return {"lines": [f"Cannot write in {engine.root}: {error.strerror}."]}
            if word == "on" and self._engine(message).config.is_off:
                return {"lines": ["Still off, by your config. `cavefilter doctor` says more."]}
            return {"lines": [f"Results in this conversation are {_SWITCHED[word]}."]}
        if word:
            return {"lines": ["Use /cavefilter, /cavefilter off or /cavefilter on."]}
        from cavefilter.report import conversation  # only here, to keep the child's start quick

        call = _call_of(message)
        return {"lines": conversation.lines(engine, call, message["model"], message["usage"])}

    def on_end(self, message: Json) -> Json:
        if self._is_ephemeral:
            self._engine(message).end_conversation(message["session_id"])
        return {}

    def _engine(self, message: Json) -> Engine:
        """With the config as it is now."""
        settings = events.for_conversation(config.load(message.get("cwd")), message["session_id"])
        return Engine(settings, count=self._count)

    def _load_tokenizer(self) -> None:
        """Until this is done, and where tiktoken or its vocabulary is missing, we estimate."""
        try:
            from cavefilter.report import tokens

            counter = tokens.counter()
        except ImportError:  # the plugin brings the standard library alone
            return
        self._count = None if counter.estimated else counter.count


_SWITCHED = {"off": "left as they are, until /cavefilter on", "on": "compacted"}


def _call_of(message: Json) -> Call:
    context = context_key(message["session_id"])
    return Call("mod", agent="claude", cwd=message["cwd"], context=context)
