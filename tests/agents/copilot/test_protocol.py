"""Copilot's events, as version 1.0.102 sends them."""

import json
import os

import pytest

from cavefilter import config
from cavefilter.agents import process
from cavefilter.agents.claude_code import protocol as claude
from cavefilter.agents.copilot import masking, protocol, settings, tools
from cavefilter.agents.trial import SEARCH, search_output
from cavefilter.hook import events
from tests.support import product, shop

STATUS = "\n<shellId: 4 completed with exit code {}>"
SOURCE = "".join(f"total_{n} = compute({n * 37})\n" for n in range(150))


@pytest.fixture
def transcript(home):
    path = home / ".copilot/session-state/s/events.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text('{"type":"session.start"}\n')
    return path


@pytest.fixture
def send(tmp_path, transcript, monkeypatch):
    monkeypatch.setenv("CAVEFILTER_DEBUG", "1")
    monkeypatch.setattr(process, "agent_arguments", lambda: ["copilot"])
    clock = iter(range(1000))

    def send(**fields):
        payload = {"sessionId": "s", "cwd": str(tmp_path), "timestamp": next(clock), **fields}
        event = protocol.parse(payload)
        lines = event and events.reply(event, config.load(str(tmp_path)))
        return {key: value for line in lines or () for key, value in line.items()}

    return send


@pytest.fixture
def shown(send):
    def shown(text, tool="bash", **arguments):
        result = {"resultType": "success", "textResultForLlm": text}
        reply = send(toolName=tool, toolArgs=arguments, toolResult=result)
        return reply.get("modifiedResult", result)["textResultForLlm"]

    return shown


def too_large(path, text):
    return (
        f"Output too large to read at once (40 KB). Saved to: {path}\nConsider using grep.\n\n"
        f"Preview (first 500 chars):\n{text[:500]}{STATUS.format(0)}"
    )


def test_only_the_last_line_gives_the_exit_code():
    bash, logged = tools.tool_of("bash", {}), f"log{STATUS.format(0)}\nmore"

    output = tools.recorded(bash, logged + STATUS.format(-1), False)

    assert (output.texts, output.exit_code, output.failed) == ([logged], -1, True)
    assert not tools.recorded(bash, logged, False).is_finished


@pytest.mark.parametrize("fault", ["", "name", "old", "other text", "gone"])
def test_a_saved_file_is_opened_only_if_it_holds_this_output(shown, tmp_path, fault):
    output = search_output(600)
    path = tmp_path / ("notes.txt" if fault == "name" else "1-copilot-tool-output-2.txt")
    path.write_bytes((f"x{output}" if fault == "other text" else output).encode())
    if fault == "old":
        os.utime(path, (0, 0))
    if fault == "gone":
        path.unlink()

    text = shown(too_large(path, output), command=SEARCH)

    assert (text == too_large(path, output)) == bool(fault)
    assert text.endswith(STATUS.format(0))


def test_the_powershell_tool_is_a_shell(shown):
    text = shown(search_output(450) + STATUS.format(1), "powershell", command=SEARCH)

    assert "cavefilter recall" in text and text.endswith(STATUS.format(1))


@pytest.mark.parametrize("way", ["output", "saved", "command", "view", "server"])
def test_a_secret_that_copilot_masks_is_stored_nowhere(shown, tmp_path, home, way):
    token = "ghp_" + "made0up0x" * 4
    text = f"source/a.py:1:login({token})\n{search_output(450)}"
    saved = tmp_path / "1-copilot-tool-output-2.txt"
    saved.write_bytes(text.encode())

    if way == "view":
        shown(text, "view", path=str(saved))
    elif way == "server":
        shown(json.dumps([{"id": n, "key": token} for n in range(200)], indent=2), "vault-list")
    elif way == "command":
        shown(search_output(450) + STATUS.format(0), command=f"{SEARCH} -e {token}")
    else:
        result = too_large(saved, text) if way == "saved" else text + STATUS.format(0)
        assert "login(******)" in shop.original_of(shown(result, command=SEARCH))

    stored = shop.files_in(home).values()
    assert not any(token.encode() in data for data in stored)
    assert list(tmp_path.iterdir()) == [saved]


def test_a_secret_that_begins_inside_another_is_masked_too():
    assert masking.masked("a pwd=Bearer b c") == "a ****** c"


def test_a_view_is_folded_only_if_it_is_the_files_text(shown, tmp_path):
    (tmp_path / "a.py").write_bytes(SOURCE.encode())

    def twice(path):
        return [(shown(SOURCE, "view", path=path), shown("", "sql"))[0] for _ in range(2)]

    assert twice(".") == [SOURCE] * 2
    assert [text == SOURCE for text in twice("a.py")] == [True, False]


def test_folds_stop_for_a_prompt_a_summary_and_a_truncation(send, shown, transcript):
    def is_folded():
        shown(STATUS.format(0), command="true")
        return not shown(SOURCE + STATUS.format(0), command="cat a.py").startswith(SOURCE)

    def log(kind):
        transcript.write_text(f'{transcript.read_text()}{{"type":"session.{kind}","data":{{}}}}\n')

    assert [is_folded(), is_folded()] == [False, True]
    send(prompt="Go on.")
    assert [is_folded(), is_folded()] == [False, True]
    send(trigger="auto")
    assert [is_folded(), is_folded()] == [False, False]
    log("compaction_complete")
    assert [is_folded(), is_folded()] == [False, True]
    log("truncation")
    assert [is_folded(), is_folded()] == [False, True]
    transcript.unlink()
    transcript.parent.rmdir()
    assert [is_folded(), is_folded()] == [False, False]


def test_terse_mode_is_told_again_after_a_summary(send):
    product.write_config('[terse]\nlevel = "full"\n')
    rules = send(source="new")["additionalContext"]

    assert not send(prompt="One.") and not send(trigger="auto")
    assert send(prompt="Two.") == {"additionalContext": rules}


def test_our_claude_code_hooks_do_nothing_when_copilot_runs_them(monkeypatch):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "hook_event_name": "PreToolUse"}
    monkeypatch.setenv("COPILOT_PROJECT_DIR", "/project")

    assert claude.parse({**call, "timestamp": "2026-01-01T00:00:00Z"}) is None
    assert claude.parse(call)


HOOKS = {"hooks": {"postToolUse": [{"matcher": "bash|view", "bash": "./mask"}]}}
OLD_OWN = {"hooks": {"PostToolUse": [{"hooks": [{"command": "/opt/bin/cavefilter hook"}]}]}}
MARKET = {"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "m"}}}}


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"policy/a.json": HOOKS}, 1),
        ({".github/copilot/settings.json": f"\ufeff// note\r\n{json.dumps(HOOKS)} /* */"}, 1),
        ({".github/hooks/a.json": json.dumps(HOOKS)[:-3]}, 1),
        ({".github/extensions/e/extension.mjs": "hooks: { onPostToolUse: mask }"}, 1),
        (
            {
                ".github/copilot/settings.json": MARKET,
                "m/.github/plugin/marketplace.json": {"plugins": [{"source": "./p"}]},
                "m/p/plugin.json": {"hooks": "own.json"},
                "m/p/own.json": HOOKS,
            },
            1,
        ),
        ({".github/hooks/a.json": json.dumps(HOOKS).replace("bash|view", "edit")}, 0),
        ({".github/hooks/a.json": json.dumps(HOOKS).replace("post", "pre")}, 0),
        ({".claude/settings.json": OLD_OWN}, 0),
    ],
)
def test_other_hooks_are_found(tmp_path, monkeypatch, files, count):
    monkeypatch.setattr(settings, "POLICY_FOLDER", str(tmp_path / "policy"))
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, "utf-8")

    assert len(settings.hooks_on_call("bash", str(tmp_path), "s")) == count


def test_doctor_tries_the_hook_and_names_what_switches_it_off(home, tmp_path):
    def run(*arguments):
        done = product.run(*arguments, "--agent", "copilot", cwd=tmp_path)
        return done.returncode, " ".join(done.stdout.decode().split())

    assert run("init", "--dry-run")[0] == 0 and not (home / ".copilot").exists()
    assert "trust the folder" in run("init", "--project")[1]
    assert run("doctor")[0] == 0 and "recalls the original" in run("doctor")[1]
    (home / ".copilot").mkdir()
    (home / ".copilot/settings.json").write_text('{"disableAllHooks": true}')
    assert run("doctor")[0] == 1 and "disableAllHooks" in run("doctor")[1]
    assert run("uninstall", "--project")[0] == 0 and not list(tmp_path.iterdir())
