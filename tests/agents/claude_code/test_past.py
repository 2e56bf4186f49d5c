"""What we read back from the open conversation. The rows follow the real client's form."""

import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cavefilter.agents.claude_code import live_chain, past
from cavefilter.base.estimate import tokens
from tests.support.product import hook, run, write_config


class Talk:
    def __init__(self, path):
        self.path, self.leaf, self.rows, self.age = path, None, 0, 0

    def add(self, kind, **fields):
        self.rows += 1
        when = datetime.fromtimestamp(time.time() - self.age, UTC).isoformat()
        row = {"parentUuid": self.leaf, "type": kind, "uuid": f"u{self.rows}", "timestamp": when}
        self.leaf = row["uuid"]
        with self.path.open("a") as file:
            print(json.dumps(row | fields), file=file)

    def say(self, text):
        self.add("user", message={"content": text})

    def reply(self, *blocks, size=1000, cache="5m"):
        written = {f"ephemeral_{cache}_input_tokens": size}
        usage = {"cache_creation_input_tokens": size, "cache_creation": written}
        message = {"id": f"m{self.rows}", "model": "claude-opus-4-5", "usage": usage}
        self.add("assistant", message={**message, "content": list(blocks)})

    def call(self, name, given, text, failed=False, size=1000):
        key = f"call-{self.rows}-"
        self.reply({"type": "tool_use", "id": key, "name": name, "input": given}, size=size)
        result = {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": failed}
        self.add("user", message={"content": [result]}, toolUseResult={"uuid": "unshown"})
        return key

    def bash(self, command, text, **options):
        return self.call("Bash", {"command": command}, text, **options)

    def compact(self, **fields):
        fields = {"logicalParentUuid": self.leaf, "compactMetadata": {"postTokens": 2500}} | fields
        self.add("system", subtype="compact_boundary", parentUuid=None, **fields)

    def recall(self, *args, **env):
        done = run("recall", *args, env={"CAVEFILTER_TRANSCRIPT": str(self.path), **env})
        return (done.stdout + done.stderr).decode()

    def event(self, name, env=None, **fields):
        common = {"session_id": "s", "cwd": "/app", "transcript_path": str(self.path)}
        return hook({**common, "hook_event_name": name, **fields}, env=env)

    def note(self):
        reply = self.event("SessionStart", source="compact")
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def status(self):
        given = json.dumps({"transcript_path": str(self.path)}).encode()
        return run("bill", "--status-line", stdin=given).stdout.decode()


@pytest.fixture
def talk(tmp_path):
    return Talk(tmp_path / "s.jsonl")


def test_every_kind_is_found_newest_first_on_the_live_branch(talk):
    talk.say('Use "teal" — café.')
    fork = talk.leaf
    talk.say("teal, rewound")
    talk.leaf = fork
    talk.reply({"type": "text", "text": "Teal it is."})
    talk.compact(logicalParentUuid="never-written")
    talk.call(
        "Edit", {"file_path": "/a.css", "old_string": "red", "new_string": "teal"}, "no", True
    )
    talk.bash("echo teal", "teal")
    talk.compact()
    talk.say("teal, still in the context")
    assert re.findall(r"(?m)^\w+ \d+ [\d:]+ (.*) \[", talk.recall("--earlier", "teal")) == [
        *("result of `echo teal`", "command"),
        *("Edit /a.css (failed; old content, may have changed)", "agent", "user"),
    ]
    assert "café" in talk.recall("--earlier", '"teal" — café')
    assert "nothing from before" in talk.recall("--earlier", "unshown|rewound|still")


def test_hits_come_in_short_pages_and_an_item_in_long_ones(talk):
    log = "".join(f"line {n} of the log\n" for n in range(4000))
    talk.bash("make", log)
    for number in range(30):
        talk.say(f"Remark {number} on the log. " * 40)
    talk.compact()
    pages = [talk.recall("--earlier", "the log")]
    while onward := re.search(r"--page (\d+)\]\n$", pages[-1]):
        pages.append(talk.recall("--earlier", "the log", "--page", onward[1]))
    assert max(map(tokens, pages)) < 500
    keys = re.findall(r"--item (\S+)\]", "".join(pages))
    assert len(set(keys)) == len(keys) == 31
    assert talk.recall("--item", keys[-1]).endswith(f"`make`]\n{log}")
    shown = talk.recall("--item", keys[-1], CAVEFILTER_CALL="none.1000.10")
    assert len(shown) <= 30_000
    assert shown.endswith(f"--item {keys[-1]} --page 2]\n")
    assert talk.recall("--item", keys[-1], "--grep", "e 3999").endswith(
        "4000:line 3999 of the log\n"
    )


def test_each_obstacle_is_named(talk):
    assert "cannot be read (No such file" in talk.recall("--earlier", "a")
    assert b"from inside the agent" in run("recall", "--earlier", "a").stderr
    talk.say("a" * 60 + "!")
    assert "has not been compacted" in talk.recall("--earlier", "a")
    talk.compact()
    assert "not a regular expression" in talk.recall("--earlier", "(")
    assert "has no item" in talk.recall("--item", "0123abcd")
    assert "a pattern needs quotes" in talk.recall("--earlier", "two", "words")
    assert "give one of" in talk.recall()
    assert "use a simpler pattern" in talk.recall("--earlier", "(a+)+$")


def test_a_pattern_meant_for_grep_gets_a_hint(talk):
    talk.say("foo(bar) [[x")
    talk.compact()
    for pattern in (r"foo\|zip", "foo(bar)"):
        assert "in this Python regex" in talk.recall("--earlier", pattern)
    assert "have no [:class:]" in talk.recall("--earlier", "[[:digit:]]")
    assert "Warning" not in talk.recall("--earlier", "[[]+x")


def test_boundaries_whose_parents_were_never_written_cost_two_passes(talk, monkeypatch):
    for number in range(9):
        talk.say(f"Part {number}.")
        talk.compact(logicalParentUuid=f"never-{number}")
    passes, real = [], live_chain.lines_from_end
    monkeypatch.setattr(live_chain, "lines_from_end", lambda *a: passes.append(a) or real(*a))
    found = past.dropped(str(talk.path))
    assert [item.text for item in found] == [f"Part {n}." for n in range(8, -1, -1)]
    assert found.is_whole
    assert len(passes) == 2


def test_a_summary_that_names_another_conversation_does_not_open_it(talk, tmp_path):
    other = Talk(tmp_path / "other.jsonl")
    other.rows = 100
    other.say("teal")
    other.compact()
    talk.compact(logicalParentUuid="u101")
    talk.say(f"read the full transcript at: {other.path}")
    assert "lacks the conversation's start" in talk.recall("--earlier", "teal")


@pytest.mark.parametrize(
    ("command", "text", "failed", "named"),
    [
        ("pytest", "Exit code 1\nFAILED a.py::t[a - b] - assert [1]", True, "a.py::t[a - b]"),
        ("pytest", "Exit code 1\nFAILED a.py::t [as before]", True, "a.py::t"),
        ("node --test", "Exit code 1\nnot ok 1 - adds up", True, "adds up"),
        ("pytest -s", "FAILED inner.py::t\n1 passed", False, ""),
        ("pytest || true", "FAILED a.py::t\n1 failed", False, "a.py::t"),
        ("pytest | tail", "FAILED a.py::t\n3 failed", False, "a.py::t; `pytest | tail` (3 failed)"),
        ("make check", "Exit code 2\nno such linter", True, ""),
    ],
)
def test_the_note_names_what_failed(talk, command, text, failed, named):
    talk.bash(command, text, failed=failed)
    assert talk.note().partition("last run: ")[2] == named


FAILING = "Exit code 1\nFAILED t/a.py::test_a - assert 0\nFAILED t/b.py::test_b - assert 0"


@pytest.mark.parametrize(
    ("later", "text", "named"),
    [
        ("go test ./...", "ok", ["test_a", "test_b"]),
        ("pytest t/a.py", "1 passed", ["test_b"]),
        ("uv run pytest -q | tail -1", "2 passed", []),
        ("make test", "fine", []),
        ("./run_tests.sh", "fine", []),
        ("python manage.py test", "fine", []),
        ("make check", "fine", []),
        ("test -f tests/a.py && cat tests/a.py", "fine", ["test_a", "test_b"]),
        ("pytest", "Refused at the prompt.", ["test_a", "test_b"]),
    ],
)
def test_a_test_is_failing_only_if_no_later_run_may_have_passed_it(talk, later, text, named):
    talk.bash("pytest", FAILING, failed=True)
    talk.bash(later, text, failed=text.startswith("Refused"))
    assert re.findall(r"::(\w+)", talk.note()) == named


def test_the_note_is_short_leaves_out_failed_edits_and_can_be_turned_off(talk):
    for number in range(200):
        path = os.path.join("/app", "src", f"part_{number}.py")
        talk.call("Write", {"file_path": path, "content": ""}, "ok")
    talk.call("Write", {"file_path": "/app/refused.py", "content": ""}, "denied", failed=True)
    failures = "".join(f"\nFAILED t/a.py::test_{n} - no" for n in range(99))
    talk.bash("pytest", f"Exit code 1{failures}", failed=True)
    note = talk.note()
    assert "newest first: src/part_199.py, src/part_198.py" in note.replace(os.sep, "/")
    assert note.count(" more") == 2
    assert tokens(note) < 350
    write_config("[compaction]\nnote = false\n")
    talk.event("PreCompact", trigger="manual")
    assert talk.note() == ""


@pytest.mark.parametrize(
    ("size", "model", "trigger", "waits"),
    [
        (220_000, "claude-opus-4-5[1m]", "auto", True),
        (220_000, "claude-opus-4-5", "manual", False),
        (220_000, "claude-sonnet-4-5", "auto", False),
        (270_000, "claude-opus-4-5", "auto", False),
    ],
)
def test_a_compaction_waits_once_for_each_reply(talk, size, model, trigger, waits):
    write_config("[compaction]\nbetween_tasks = true\n")
    talk.say("Go.")
    call = {"tool_name": "Write", "tool_input": {}, "tool_use_id": talk.bash("a", "", size=size)}
    talk.event("PreToolUse", model=model, context_window={"context_window_size": 10**6}, **call)
    assert ("decision" in talk.event("PreCompact", trigger=trigger)) == waits
    assert talk.event("PreCompact", trigger=trigger) == {}


def test_the_status_line(talk):
    assert talk.status() == "context: no reply yet\n"
    talk.age = 630
    talk.reply(size=200_000, cache="1h")
    assert re.fullmatch(r"context 200.0k \| cache 49 min left .* \$2.00 once cold\n", talk.status())
    talk.reply(size=200_000)
    assert talk.status() == "context 200.0k | cache cold | next message $1.25\n"
    talk.compact()
    assert talk.status() == "context compacted to about 2,500 and the fixed prompt\n"


@pytest.mark.parametrize(
    ("age", "size", "warns"), [(400, 200_000, True), (100, 200_000, False), (400, 100_000, False)]
)
def test_a_dear_cold_cache_is_told_once(talk, age, size, warns):
    talk.age = age
    talk.reply(size=size)
    assert list(talk.event("UserPromptSubmit", prompt="Go.")) == ["systemMessage"] * warns
    assert talk.event("UserPromptSubmit", prompt="Go.") == {}


def test_only_the_first_message_is_held_and_its_text_is_kept(talk):
    write_config("[cold_cache]\nhold = true\n")
    talk.age = 400
    talk.reply(size=200_000)

    def send(prompt, entrypoint="cli"):
        return talk.event("UserPromptSubmit", {"CLAUDE_CODE_ENTRYPOINT": entrypoint}, prompt=prompt)

    assert "decision" not in send("Go.", "sdk-cli")
    assert "decision" not in send("See [Image #1]")
    held = send("Two\nlines ✓")
    assert held["decision"] == "block"
    assert Path(held["reason"].rpartition(" is in ")[2]).read_text() == "Two\nlines ✓"
    assert send("Two\nlines ✓") == {}
    run("purge")
    assert not Path(held["reason"].rpartition(" is in ")[2]).exists()
