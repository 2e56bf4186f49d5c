"""Codex's hook and setup, without the client."""

import base64
import json
import os
import plistlib

import pytest

from cavefilter.agents import trial
from cavefilter.agents.codex import protocol, settings, tools
from cavefilter.agents.settings_files import value_of
from tests.support import product, shop
from tests.support.pytest_runs import pytest_output

SEARCH = trial.search_output(450)
MASK = {"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "mask"}]}]}}


def append(path, **row):
    with path.open("a") as file:
        print(json.dumps(row, separators=(",", ":")), file=file)


@pytest.fixture
def after(tmp_path):
    def reply(command, output, call_id=None, code=0, env=None, **fields):
        call_id, path = call_id or f"call_{os.urandom(4).hex()}", tmp_path / "rollout.jsonl"
        append(path, type="response_item", payload={"type": "function_call", "call_id": call_id})
        item = {"type": "CommandExecution", "id": call_id, "exit_code": code}
        append(path, type="event_msg", payload={"item": item})
        event = {
            **{"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(tmp_path)},
            **{"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output},
            **{"tool_use_id": call_id, "transcript_path": str(path), **fields},
        }
        environment = {"CAVEFILTER_DEBUG": "1", **(env or {})}
        done = product.run("hook", "codex", stdin=json.dumps(event).encode(), env=environment)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    return reply


def test_many_failures_are_fitted_to_the_reply_limit(after, tmp_path):
    source = "".join(
        f"def test_{n}():\n    assert {{'item_{n}': '{'é' * n}'}} == {{'stock_{n}': {n}}}\n"
        for n in range(42)
    )
    output = pytest_output(tmp_path, source)
    assert 20_000 < len(output.encode()) < 40_000

    text = after("pytest", output, code=1)["stopReason"]

    assert len(text.encode()) <= 10_000
    assert text.startswith("Process exited with code 1\nOutput:\n") and "42 failed" in text
    assert all(f"test_{n}" in text for n in range(42))


def test_a_result_that_cannot_fit_is_neither_stored_nor_counted(after, home):
    source = "".join(f"total_{n} = compute({n * 37})\n" for n in range(1300))
    after("head -n 400 a.py", source[: source.index("total_400")])

    assert after("cat a.py", source) == {}
    assert not (home / ".local/share/cavefilter/originals").exists()
    assert not any(row.get("filters") for row in shop.rows("run"))


@pytest.mark.parametrize("fields", [{"transcript_path": None}, {"code": None}])
def test_without_its_exit_code_an_output_stays(after, fields):
    assert after(trial.SEARCH, SEARCH, **fields) == {}


def test_the_user_is_told_once_that_scripts_need_the_proxy(after):
    assert after(trial.SEARCH, SEARCH, "exec-1", env={"CAVEFILTER_PROXY": "codex"}) == {}
    told = after(trial.SEARCH, SEARCH, "exec-2")

    assert list(told) == ["systemMessage"] and "wrap -- codex" in told["systemMessage"]
    assert after(trial.SEARCH, SEARCH, "exec-3") == {}


@pytest.mark.parametrize("kind", ["compacted", "thread_rolled_back"])
def test_a_call_is_gone_after_a_compaction_or_a_rewind(after, tmp_path, kind):
    after("true", "", "call_1")
    path = tmp_path / "rollout.jsonl"
    event = protocol.parse({"hook_event_name": "SessionStart", "transcript_path": str(path)})
    assert event.still_holds("call_1")

    append(path, type="event_msg", payload={"type": kind})

    assert not event.still_holds("call_1")


def test_another_hook_is_named_once_and_can_be_declared_harmless(after, tmp_path, home):
    (home / ".codex").mkdir()
    (home / ".codex/hooks.json").write_text(json.dumps(MASK), "utf-8-sig")

    told = after(trial.SEARCH, SEARCH)
    assert list(told) == ["systemMessage"] and after(trial.SEARCH, SEARCH) == {}
    key = told["systemMessage"].rpartition("harmless ")[2][:10]
    assert key in shop.cavefilter("harmless", cwd=tmp_path)
    assert key in shop.cavefilter("init", "--agent", "codex", cwd=tmp_path)

    shop.cavefilter("harmless", key, cwd=tmp_path)
    assert "stopReason" in after(trial.SEARCH, SEARCH)


def test_the_settings_cache_holds_no_secret(after, home):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text('[mcp_servers.a.env]\nTOKEN = "hunter2"\n')

    assert "stopReason" in after(trial.SEARCH, SEARCH)
    assert not any(b"hunter2" in data for data in shop.files_in(home / ".local").values())


@pytest.mark.parametrize("scope", [[], ["--project"], ["--shared"]])
def test_uninstall_restores_the_users_files(tmp_path, home, scope):
    product.git(tmp_path, "init", "-q")
    folder = (tmp_path if scope else home) / ".codex"
    folder.mkdir()
    (folder / "hooks.json").write_text(json.dumps(MASK, indent="\t"))
    (folder / "config.toml").write_bytes(
        b'# mine\r\nmodel = "a"\r\n\r\n[features]\r\napps = false\r\n'
    )
    before, flags = shop.files_in(folder), ["--agent", "codex", *scope]

    shop.cavefilter("init", *flags, "--direct-tools", "--dry-run", cwd=tmp_path)
    assert shop.files_in(folder) == before
    said = shop.cavefilter("init", *flags, "--direct-tools", cwd=tmp_path)
    assert "type /hooks" in said and ("trust the folder" in said) == bool(scope)
    report = shop.cavefilter("doctor", "--agent", "codex", cwd=tmp_path, status=1)
    assert "direct-tools setting is on" in report and "recalls the original" in report

    shop.cavefilter("uninstall", *flags, cwd=tmp_path)
    assert shop.files_in(folder) == before


def test_a_recorded_result_is_replaceable_only_if_its_command_has_ended():
    tool = tools.tool_of("exec_command", {"cmd": "make"})
    frame = "Chunk ID: 1\nWall time: 1.0 seconds\nProcess {}\nOutput:\nerror\n"

    ended = tools.recorded(tool, frame.format("exited with code 2"), False)
    assert (ended.texts, ended.exit_code, ended.is_replaceable) == (["error\n"], 2, True)
    assert not tools.recorded(tool, frame.format("running with session ID 5"), False).is_replaceable


def test_the_managed_config_overrides_the_user_and_the_project(tmp_path, home, monkeypatch):
    monkeypatch.setattr(settings, "_SYSTEM", str(tmp_path))
    files = [home / ".codex/config.toml", tmp_path / ".codex/config.toml"]
    for limit, path in enumerate([*files, tmp_path / settings.managed_config()]):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"tool_output_token_limit = {limit}\n")

        assert value_of(settings.layers(str(tmp_path)), "tool_output_token_limit") == limit


@pytest.mark.parametrize("event", ["PostToolUse", "SessionStart"])
@pytest.mark.parametrize("source", ["account", "profile"])
def test_a_hook_that_is_pushed_to_the_client_counts(tmp_path, home, monkeypatch, source, event):
    monkeypatch.setattr(settings, "PROFILES_FOLDER", str(tmp_path))
    text = f"[[hooks.{event}]]\n"
    if source == "account":
        (home / ".codex").mkdir()
        (home / ".codex/cloud-config-bundle-cache.json").write_text(json.dumps({"contents": text}))
    else:
        profile = {"requirements_toml_base64": base64.b64encode(text.encode()).decode()}
        (tmp_path / "com.openai.codex.plist").write_bytes(plistlib.dumps(profile))

    assert bool(settings.hooks_on_shell(str(tmp_path))) == (event == "PostToolUse")
