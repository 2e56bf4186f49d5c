"""Turns a client's request body into the one that goes upstream. Blocks, so it runs in a thread."""

import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from cavefilter import config
from cavefilter.base import places
from cavefilter.base.files import encode
from cavefilter.engine.core import Engine
from cavefilter.model.call import HistoryRow
from cavefilter.model.exchange import ResultText
from cavefilter.proxy.apis import Answer, Api, key_of
from cavefilter.proxy.compact import Compactor, Options, Proposal
from cavefilter.proxy.conversation import Client, Conversation, ResponseHistory, own_folder
from cavefilter.proxy.decisions import (
    Decision,
    Decisions,
    EphemeralDecisions,
    MarkerInfo,
    Unwritable,
    today,
)
from cavefilter.proxy.document import Document, RecentMessages
from cavefilter.shell import hints
from cavefilter.store.history import History
from cavefilter.store.originals import Origin, Originals, is_sealed

_UNSAVED_KEPT = 100_000


class Edited(NamedTuple):
    # None: forward the body as it came.
    body: bytes | None = None
    conversation: Conversation | None = None


class Editor:
    def __init__(self, root: str, api: Api, options: Options, warn: Callable[[str], None]) -> None:
        self.api = api
        self.decisions = (EphemeralDecisions if options.ephemeral_session else Decisions)(root)
        self._root = root
        self._options = options
        self._warn = warn
        self._recent = RecentMessages()
        self._responses = ResponseHistory()
        self._originals = Originals(root, max_bytes=0)  # only asked for paths
        # Results that went out as they were while the store could not be written.
        self._unsaved: set[bytes] = set()
        self._lock = threading.Lock()
        self._expired_on = 0

    def edit(self, body: bytes, client: Client, counting: bool = False) -> Edited:
        """Apply each result's decision. `counting` marks a token count. Raises Unreadable."""
        try:
            document = Document(body, self.api, self._recent)
        except ValueError:
            self._warn(
                "a request went as it came, without earlier decisions: "
                "its body is not JSON, or is compressed with none of gzip, deflate and zstd."
            )
            return Edited()
        earlier = self._responses.get(self.api.previous_response_id(document.value))
        conversation = Conversation(self.api, client, document.value, document.messages, earlier)
        decisions = self._decide(conversation, counting) if conversation.results else {}
        for result in conversation.results:
            decision = decisions[result.key]
            if decision.literal is not None and result.message >= 0:
                document.replace_in_message(result.message, result.path, decision.literal)
            if decision.recall:
                self._keep_recallable(conversation, result, decision.recall)
        return Edited(document.edited(), conversation)

    def close(self) -> None:
        if self._options.ephemeral_session:
            Engine(root=self._root).end_conversation(self._options.ephemeral_session)

    def remember(self, conversation: Conversation, answer: Answer) -> None:
        """Keep the conversation for a request that continues from `answer`. It does not block."""
        replies = (self.api.message(json.dumps(value), value) for value in answer.messages)
        continued = self.api.previous_response_id(conversation.request)
        self._responses.add(answer.id, [*conversation.messages, *replies], continued)

    def record_usage(self, conversation: Conversation | None, answer: Answer) -> None:
        if answer.counts and config.load().flag("history.enabled"):
            row: dict[str, str | int] = {
                "kind": "usage",
                "time": int(time.time()),
                "project": places.project_of(conversation.folder if conversation else own_folder()),
                "door": "proxy",
                "agent": conversation.client.agent if conversation else "",
                "name": self.api.name,
            }
            History(self._root).add({**row, **answer.counts})

    def _decide(self, conversation: Conversation, counting: bool) -> dict[bytes, Decision]:
        """A decision for each result. Those that are new or have changed are stored first."""
        known = self.decisions.load([result.key for result in conversation.results])
        changes: dict[bytes, Decision] = {}
        undecided, cut = [], []
        day = today()
        for result in conversation.results:
            held = known.get(result.key)
            is_new = conversation.is_new(result) and result.key not in self._unsaved
            if held is None and is_new:
                undecided.append(result)
                changes[result.key] = Decision(sent=not counting)
            elif held is None or not (held.sent or is_new):
                # The model has answered this text as it is, whatever a token count once held.
                changes[result.key] = Decision()
            else:
                cut += [result] if held.recall else []
                if held.used < day or not (held.sent or counting):
                    changes[result.key] = held._replace(sent=held.sent or not counting)
        rows = {}
        for result, (decision, its_rows) in self._propose(conversation, undecided, cut):
            changes[result.key], rows[result.key] = decision._replace(sent=not counting), its_rows
            if decision.literal is not None:
                # Should our text reach a second proxy, that one will leave it alone.
                changes[key_of(result.call_id, json.loads(decision.literal))] = Decision()
        return known | self._store(changes, rows) if changes else known

    def _propose(
        self, conversation: Conversation, undecided: list[ResultText], cut: list[ResultText]
    ) -> list[tuple[ResultText, Proposal]]:
        if not undecided or config.disabled():
            return []
        try:
            engine = Engine(config.load(conversation.folder), self._root)
            compactor = Compactor(engine, self._options, conversation, cut)
            return [(result, compactor.propose(result)) for result in undecided]
        except Exception as error:  # our failure must not become the request's
            self._warn(f"a result was left as it is after a fault: {type(error).__name__}")
            return []

    def _store(
        self, changes: dict[bytes, Decision], rows: dict[bytes, Sequence[HistoryRow]]
    ) -> dict[bytes, Decision]:
        """Save the changes, and return the decisions in force, which may be another proxy's."""
        with self._lock:
            unsaved = dict.fromkeys(self._unsaved, Decision())
            try:
                earlier = self.decisions.save({**changes, **unsaved})
            except Unwritable as error:
                self._warn(f"{error}. Until it can, new results are sent as they are.")
                return self._without_store(changes)
            self._unsaved.clear()
        stores = Engine(root=self._root)
        for key in rows.keys() - earlier.keys() - unsaved.keys():
            stores.add_to_history(rows[key])
        self._expire_daily()
        return changes | unsaved | earlier

    def _without_store(self, changes: dict[bytes, Decision]) -> dict[bytes, Decision]:
        """Return the decisions to use while the store cannot be written.

        Undecided results go unchanged, because that is what any proxy will send for them later.
        """
        # A simultaneous copy of this request may have stored its decisions meanwhile.
        stored = {
            key: held for key, held in self.decisions.load(list(changes)).items() if held.sent
        }
        undecided = changes.keys() - stored.keys()
        if len(self._unsaved) < _UNSAVED_KEPT:
            self._unsaved |= undecided
        return dict.fromkeys(undecided, Decision()) | stored

    def _expire_daily(self) -> None:
        if self._expired_on == today():
            return
        self._expired_on = today()
        settings = config.load()
        # A broken config reads as the defaults, which may be shorter than what the user chose.
        if not settings.problems:
            with suppress(Unwritable):
                self.decisions.expire(settings.number("proxy.keep_days"))

    def _keep_recallable(
        self, conversation: Conversation, result: ResultText, recall: MarkerInfo
    ) -> None:
        """Keep the originals behind the markers from expiring, and store a missing one again."""
        for index, key in enumerate(recall.ids):
            try:
                os.utime(self._originals.path(key))
            except FileNotFoundError:
                if recall.span and not is_sealed(key):
                    start, end = recall.span[2 * index : 2 * index + 2]
                    self._store_again(conversation, result, (start, end), recall.filters)
            except OSError:
                pass

    def _store_again(
        self,
        conversation: Conversation,
        result: ResultText,
        span: tuple[int, int],
        filters: Sequence[str],
    ) -> None:
        text, name = result.text[slice(*span)], "other"
        for output in conversation.open_up(result).outputs:
            if (output.start, output.end) == span:
                text, tool = output.text, output.tool
                name = hints.hint_of_text(tool.command, False).name if tool.command else tool.label
        engine = Engine(root=self._root)
        with suppress(OSError):
            origin = Origin(name, filters, places.project_of(conversation.folder))
            engine.note_original(engine.originals.save(encode(text), origin))
