import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cavefilter.base import estimate, places
from cavefilter.base.estimate import tokens
from cavefilter.prose import terse
from cavefilter.store.history import History
from tests.prose.events import event, reply
from tests.support.product import hook, run, write_config


def note(name, default="off", **fields):
    answer = reply(event(name, **fields), terse_level=default, terse_remind_every=3)
    return answer["hookSpecificOutput"]["additionalContext"] if answer else ""


def prompt(text, default="off", **fields):
    return note("UserPromptSubmit", default, prompt=text, **fields)


@pytest.mark.parametrize("level", terse.LEVELS[:-1])
def test_rules_and_reminders_are_short(level):
    assert note("SessionStart", level, source="startup") == terse.rules(level)
    assert tokens(terse.rules(level)) <= 250
    assert tokens(terse.reminder(level)) <= 20
    assert "user's language" in terse.rules(level)
    assert ("Chinese" in terse.rules(level)) == (level == "wenyan")


def test_off_says_nothing_and_writes_nothing(home):
    notes = (
        note("SessionStart", source="startup"),
        prompt("Hi"),
        note("SubagentStart", agent_id="a"),
    )
    assert (notes, os.listdir(home)) == (("", "", ""), [])


def test_off_loads_nothing_slow():
    code = (
        f"import sys; sys.path.append({str(Path(terse.__file__).parents[2])!r})\n"
        "from cavefilter.config import Config; from cavefilter.hook.events import reply\n"
        "from cavefilter.agents.claude_code.protocol import parse\n"
        f"reply(parse({event('UserPromptSubmit', prompt='Hi')}), Config())\n"
        "print(sorted({'re', 'json', 'typing', 'pathlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-IS", "-c", code]).strip() == b"[]"


def test_a_reminder_comes_every_few_typed_prompts():
    note("SessionStart", "full", source="startup")
    texts = ["a", "<task-notification>", "b", "/commit", "d", "e", "f"]
    reminded = [text for text in texts if prompt(text, "full") == terse.reminder("full")]
    assert reminded == ["/commit", "f"]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("/cavefilter-terse ultra", "ultra"),
        ("/cavefilter:terse  Lite.", "lite"),
        ("/cavefilter-terse", "full"),
        ("cavefilter-terse lite", "lite"),
        ("/cavefilter-terse wenyan why is it slow?", "wenyan"),
        (
            "<command-name>/cavefilter:terse</command-name>\n<command-args>lite</command-args>",
            "lite",
        ),
    ],
)
def test_a_switch_lasts_and_reaches_subagents_but_not_other_sessions(text, level):
    assert prompt(text) == terse.rules(level)
    assert note("SessionStart", source="resume") == ""
    assert note("SessionStart", source="compact") == terse.rules(level)
    assert note("SubagentStart", agent_id="a", agent_type="Explore") == terse.rules(level)
    assert note("SubagentStart", agent_id="b", agent_type="cavefilter:builder") == ""
    assert note("SessionStart", source="startup", session_id="two") == ""


@pytest.mark.parametrize("text", ["/cavefilter-terse off", "Normal mode."])
def test_off_stays_off(text):
    note("SessionStart", "full", source="startup")
    assert prompt(text, "full") == terse.rules("off")
    later = [prompt("Hi", "full") for _ in range(6)]
    later += [note("SessionStart", "full", source=source) for source in ("compact", "resume")]
    assert not any([*later, note("SubagentStart", "full", agent_id="a")])
    assert note("SessionStart", "full", source="startup", session_id="two") == terse.rules("full")


@pytest.mark.parametrize(
    "text",
    ["What does `/cavefilter-terse off` do?", "/cavefilter-tersest off", "vim's normal mode"],
)
def test_a_mention_is_not_a_switch(text):
    note("SessionStart", "lite", source="startup")
    assert prompt(text, "lite") == ""


def test_an_unknown_level_changes_nothing_and_is_not_echoed():
    answer = prompt("/cavefilter-terse shouty", "lite")
    assert answer.startswith("Terse mode stays lite") and "shouty" not in answer


def test_a_new_default_reaches_a_running_conversation():
    assert [prompt("Hi", level) for level in ("lite", "lite", "off", "off")] == [
        terse.rules("lite"),
        "",
        terse.rules("off"),
        "",
    ]


def test_damaged_state_is_started_afresh():
    prompt("/cavefilter-terse ultra")
    for path in Path(places.data_dir(), "sessions").iterdir():
        path.write_text("{")
    assert prompt("Hi", "lite") == terse.rules("lite")


def test_twins_in_parallel_inject_once_and_gain_counts_the_cost():
    assert run("terse", "ultra").stdout == run("terse").stdout == b"Terse mode: ultra\n"
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(hook, [event("SessionStart", source="startup")] * 4))
    assert sum(map(bool, replies)) == 1
    history = History(places.data_dir())
    [row] = history.rows()
    assert (row["kind"], row["after"]) == ("injected", estimate.tokens(terse.rules("ultra")))
    assert row["conversation"]
    assert json.loads(run("gain", "--json").stdout)["total"]["net"] < -100


def test_nothing_is_recorded_without_history():
    assert reply(event("SessionStart"), terse_level="full", history_enabled=False)
    assert list(History(places.data_dir()).rows()) == []


def test_the_command_leaves_a_broken_config_alone():
    path = write_config("[terse\n")
    done = run("terse", "full")
    assert (done.returncode, path.read_text()) == (1, "[terse\n")
    assert b"config.toml:1" in done.stderr
