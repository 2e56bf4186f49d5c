"""Under the real client, a compaction waits for the right moment, and drops nothing for good."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.client import USAGE, Call, asks_for_summary, bash, drive, session
from tests.support.conversation import source
from tests.support.product import CAVEFILTER, QUOTED_PYTHON, run, write_config

PLUGIN = ["--plugin-dir", str(Path(__file__).parents[2])]
STEPS = [bash("echo one"), bash("echo two"), bash("echo three")]


class Size:
    """The scripted size of the conversation, which a compaction brings down."""

    def __init__(self, tokens=1000):
        self.tokens = tokens

    def __call__(self, request):
        if asks_for_summary(request):
            self.tokens = 1000
        return {**USAGE, "cache_read_input_tokens": self.tokens}


def compactions(turn):
    return [at for at, request in enumerate(turn.requests) if asks_for_summary(request)]


def change_settings(home, change):
    path = home / ".claude" / "settings.json"
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))


@pytest.fixture
def thrifty(home):
    assert run("init").returncode == 0
    write_config("[compaction]\nbetween_tasks = true\n[terse]\nlevel = 'full'\n")
    change_settings(home, lambda settings: settings.update(autoCompactWindow=200_000))


@pytest.mark.parametrize("twin", [[], PLUGIN], ids=["once", "twice"])
def test_a_task_goes_on_and_the_next_message_compacts(tmp_path, home, thrifty, twin):
    (tmp_path / "big.py").write_text("\n".join(source(300)) + "\n")
    read, line = Call("Read", {"file_path": str(tmp_path / "big.py")}), source(300)[200]
    with session(tmp_path, home=home, usage=Size(220_000), args=twin) as talk:
        task = talk.say("Work.", [read, *STEPS, read])
        after = talk.say("More.", [read])
        later = talk.say("Again.", STEPS[:1])
    assert [compactions(turn) for turn in (task, after, later)] == [[], [0], []]
    assert line not in task.results[-1].text
    assert line in after.results[0].text
    assert "compaction waits" not in json.dumps(task.requests)
    first = json.dumps(after.requests[1])
    assert first.count("recall --earlier") == 1
    assert first.count("Terse mode") == json.dumps(task.requests[-1]).count("Terse mode") > 0


@pytest.mark.parametrize(
    ("tokens", "args"),
    [(450_000, []), (170_000, ["--model", "claude-haiku-4-5"])],
    ids=["ceiling", "small window"],
)
def test_it_is_not_put_off(tmp_path, home, thrifty, tokens, args):
    with session(tmp_path, home=home, usage=Size(tokens), args=args) as talk:
        talk.model.usage = lambda request: USAGE
        talk.say("Hello.", STEPS[:1])
        talk.model.usage = Size(tokens)
        assert compactions(talk.say("Work.", STEPS)) == [1]


@pytest.mark.parametrize("damage", ["config", "store"])
def test_it_happens_when_we_are_broken(tmp_path, home, thrifty, damage):
    with session(tmp_path, home=home) as talk:
        talk.say("Hello.", STEPS[:1])
        if damage == "config":
            write_config("[compaction")
        else:
            contexts = home / ".local/share/cavefilter/contexts"
            shutil.rmtree(contexts)
            contexts.write_text("")
        talk.model.usage = Size(220_000)
        assert compactions(talk.say("Work.", STEPS)) == [1]


def test_what_was_dropped_is_found_unasked(tmp_path, home, thrifty):
    mask = tmp_path / "mask.py"
    mask.write_text(
        "import json, sys\nout = json.load(sys.stdin)['tool_response']\n"
        "out['file']['content'] = out['file']['content'].replace('SECRET-1', '***')\n"
        "print(json.dumps({'hookSpecificOutput': "
        "{'hookEventName': 'PostToolUse', 'updatedToolOutput': out}}))"
    )
    hook = {
        "matcher": "Read",
        "hooks": [{"type": "command", "command": f"{QUOTED_PYTHON} {shlex.quote(str(mask))}"}],
    }
    change_settings(home, lambda settings: settings["hooks"]["PostToolUse"].append(hook))
    (tmp_path / "keys").write_text("key SECRET-1\n")
    (tmp_path / "port").write_text("staging port 48213\nrest\n")
    (tmp_path / "test_a.py").write_text("def test_ok(): pass\ndef test_bad(): assert 1 == 2\n")
    work = [
        bash("cat port"),
        Call("Read", {"file_path": str(tmp_path / "keys")}),
        Call("Write", {"file_path": str(tmp_path / "new.py"), "content": "x = 1\n"}),
        bash(f"{QUOTED_PYTHON} -m pytest -p no:cacheprovider"),
    ]
    searches = [r"'staging (port|host) \d+'", r'"SECRET-\d|rewound|elsewhere|key \*"', "'('"]
    with session(tmp_path, home=home, approve=True) as talk:
        talk.say("Said elsewhere.")
        talk.say("/clear")
        talk.say("Work.", work)
        talk.rewind(talk.say("This is rewound."))
        for _ in range(2):
            talk.say("Go on.", STEPS[:1])
            talk.say("/compact")
        turn = talk.say("Look.", [bash(f"cavefilter recall --earlier {each}") for each in searches])
        found, masked, bad = turn.results
        whole = talk.say("All.", [bash(re.search(r"\[(.* --item .*)\]", found.text)[1])]).results[0]
    opening = json.dumps(turn.requests[0])
    assert "48213" not in opening
    assert opening.count("recall --earlier") == 1
    assert "Files edited, newest first: new.py" in opening
    assert "Tests failing at your last run: test_a.py::test_bad" in opening
    assert {result.permission for result in (*turn.results, whole)} == {"allowed"}
    assert "result of `cat port` (old content" in found.text
    assert "staging port 48213" in found.text
    assert whole.text.endswith("staging port 48213\nrest")
    assert "key ***" in masked.text
    assert not re.search("SECRET|rewound|elsewhere", masked.text)
    assert "not a regular expression" in bad.text
    total = json.loads(run("gain", "--json").stdout)
    assert "compaction (injected)" in json.dumps(total)
    assert "recall --earlier" in json.dumps(total)


@pytest.mark.parametrize("kept", ["[]", "event.messages.slice(-3)"], ids=["nothing", "a result"])
def test_what_another_mod_dropped_is_found(tmp_path, home, thrifty, kept):
    mod = tmp_path / "mod"
    summary = "{role: 'user', text: 'A mod summed it up.', toolUses: []}"
    answer = f"async ($, event) => ({{messages: [{summary}, ...{kept}]}})"
    for name, text in {
        ".claude-plugin/plugin.json": '{"name": "other"}',
        "hooks/hooks.json": '{"modules": ["./register.js"]}',
        "hooks/register.js": f"export function register(on) {{ on('session.compact', {answer}) }}",
    }.items():
        (mod / name).parent.mkdir(parents=True, exist_ok=True)
        (mod / name).write_text(text)
    (tmp_path / "big.py").write_text("\n".join(source(300)) + "\n")
    read = Call("Read", {"file_path": str(tmp_path / "big.py")})
    with session(tmp_path, home=home, approve=True, args=["--plugin-dir", str(mod)]) as talk:
        for port in (48213, 48214):
            talk.say("Work.", [read, bash(f"expr {port - 1} + 1"), *STEPS[:1]])
            talk.say("/compact")
        search = f"{shlex.quote(str(CAVEFILTER))} recall --earlier '^4821[34]|summed'"
        turn = talk.say("Look.", [bash(search), read])
    opening = json.dumps(turn.requests[0])
    assert "A mod summed it up." in opening
    assert "48214" not in opening
    assert opening.count("recall --earlier") == 1
    assert source(300)[200] in turn.results[1].text
    assert re.findall(r"4821[34]$|summed", turn.results[0].text, re.M) == [
        "48214",
        "summed",
        "48213",
    ]
    assert "lacks" not in turn.results[0].text


def test_a_fork_finds_what_it_shares_with_its_parent(tmp_path, home, thrifty):
    with session(tmp_path, home=home) as talk:
        for word in ("first", "second"):
            talk.say(f"Shared {word}", STEPS[:1])
            talk.say("/compact")
        last = talk.say("Last.")
    with session(tmp_path, home=home, args=["--resume", talk.id, "--fork-session"]) as fork:
        fork.say("Forked.")
        with session(tmp_path, home=home, args=["--resume", talk.id]) as parent:
            parent.say("Shared never", STEPS[:1])
            parent.say("/compact")
        found = fork.say("Look.", [bash(r'cavefilter recall --earlier "shared \w+$"')]).results[0]
    assert json.dumps(last.requests).count("recall --earlier") == 1
    assert found.permission == "allowed"
    assert re.findall(r"Shared (\w+)", found.text) == ["second", "first"]
    assert "lacks" not in found.text


def test_a_subagent_compacts_at_once_and_searches_only_its_own_past(tmp_path, home, thrifty):
    def usage(request):
        is_large = "first-of-mine" in json.dumps(request["messages"][1:]) and not summaries
        summaries.extend([request] * asks_for_summary(request))
        return {**USAGE, "cache_read_input_tokens": 220_000 if is_large else 1000}

    summaries = []
    search = f"{shlex.quote(str(CAVEFILTER))} recall --earlier 'of-(mine|parent)'"
    steps = [bash("echo first-of-mine"), *STEPS, bash(search), bash(f"{search} | cat")]
    given = {"prompt": "Delegated.", "description": "d", "run_in_background": False}
    with session(tmp_path, home=home, approve=True, usage=usage) as talk:
        talk.say("Word-of-parent.", STEPS[:1])
        talk.say("/compact")
        summaries.clear()
        talk.model.summary = "Delegated."
        turn = talk.say("Go.", [Call("Agent", given, steps)])
    assert len(summaries) == 1
    for result in turn.results[0].subagent[-2:]:
        assert "first-of-mine" in result.text
        assert "Word-of-parent" not in result.text


def test_a_cold_cache_is_told_to_the_user_once_and_holds_no_headless_run(tmp_path, home):
    assert run("init").returncode == 0
    write_config("[cold_cache]\nhold = true\n")
    with session(tmp_path, home=home, usage=Size(400_000)) as talk:
        talk.say("Hello.")
    path = next(home.glob(f".claude/projects/*/{talk.id}.jsonl"))
    path.write_text(re.sub(r'"timestamp":"\d{4}', '"timestamp":"2025', path.read_text()))
    done = drive(tmp_path, STEPS[:1], home=home, args=["--resume", talk.id])
    assert done.results[0].text == "one"
    assert "has expired" not in json.dumps(done.requests)
    told = [line for line in path.read_text().splitlines() if '"hook_system_message"' in line]
    assert len(told) == 1
    assert "400k tokens costs about $2.00" in told[0]
