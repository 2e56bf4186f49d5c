import json
import os
import plistlib
import re
import time
from pathlib import Path

import pytest

from cavefilter.agents import trial
from cavefilter.agents.claude_code.permissions import settings_files
from cavefilter.base import places
from cavefilter.install import doctor as checks
from cavefilter.install import installs
from cavefilter.store import last_run
from tests.support.product import run, write_config

USUAL = r"ok|note .*(cavefilter was tested with|not yet been seen)"
TESTED = installs.setups()["claude"].tested_version


@pytest.fixture
def installed(settings):
    assert run("init").returncode == 0


def doctor(**options):
    """The status, and the lines that are not `ok`, but for those about a client not yet seen."""
    done = run("doctor", **options)
    assert b"Traceback" not in done.stderr
    lines = done.stdout.decode().splitlines()
    return done.returncode, "\n".join(line for line in lines if not re.match(USUAL, line))


def edit(path, change):
    values = json.loads(path.read_text())
    change(values)
    path.write_text(json.dumps(values))


def add_hook(settings, command, matcher="Bash", event="PreToolUse"):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    edit(settings, lambda values: values["hooks"][event].append(group))


def test_a_sound_install_passes_and_leaves_no_trace(installed, home):
    before = set(home.rglob("*"))
    done = run("doctor")
    assert done.returncode == 0, done.stdout
    assert b"Claude Code has not yet been seen to run our hook" in done.stdout
    assert done.stdout.count(b"Round trip") == (2 if os.name == "nt" else 3)
    assert set(home.rglob("*")) == before


def test_a_project_install_with_a_space_in_its_path_passes(tmp_path):
    env = {"XDG_DATA_HOME": str(tmp_path / "my data"), "PATH": os.defpath}
    run("init", "--project", env=env)
    assert doctor(env=env) == (0, "")


def test_not_installed():
    assert doctor() == (1, "fail The hooks are not installed. Run `cavefilter init`.")


def test_a_missing_handler(installed, settings):
    edit(settings, lambda values: values["hooks"].pop("PostToolUse"))
    status, text = doctor()
    assert (status, "incomplete or outdated" in text) == (1, True)


@pytest.mark.posix("only sh starts the launcher")
def test_a_stale_launcher_fails_the_round_trip_until_init_runs_again(installed, launcher):
    launcher.write_text("#!/gone/python -IS\n")
    status, text = doctor()
    assert (status, "is stale" in text, "Round trip" in text) == (1, True, True)
    run("init")
    assert doctor() == (0, "")


@pytest.mark.posix("only sh starts the launcher")
def test_a_hook_that_says_nothing_fails_the_round_trip(installed, launcher):
    launcher.write_text("#!/bin/sh\n")
    assert "did not rewrite `git status`" in doctor()[1]


@pytest.mark.parametrize("command", ["rtk hook claude", "~/.claude/hooks/rtk-rewrite.sh"])
def test_a_rival_hook(installed, settings, command):
    add_hook(settings, command)
    status, text = doctor()
    assert (status, text.startswith("note rtk has a PreToolUse hook")) == (0, True)


def ran(way, version=TESTED, obstacle="", ago=0):
    last_run.save(places.data_dir(), "claude", way, version, obstacle)
    os.utime(Path(places.data_dir(), "ran", f"claude-{way}"), (time.time() - ago,) * 2)


@pytest.fixture
def said(installed, project, monkeypatch):
    """Gives the checks of Claude Code as text, for a client whose version only the hook saw."""
    monkeypatch.setattr(trial, "client_version", lambda _: "")
    return lambda: "\n".join(" ".join(check) for check in checks.of_agent("claude", project))


def test_the_way_in_comes_from_what_last_ran(said):
    ran("hook")
    ran("mod", ago=5)
    text = said()
    assert "ok The mod is live" in text and "ok Our mod last ran at 20" in text
    assert f"ok Claude Code {TESTED} is the version" in text and "fail" not in text.split()
    ran("mod", ago=3600)
    assert "note The PostToolUse fallback is live, as the mod did not load" in said()


def test_an_obstacle_that_only_the_mod_saw_fails(said):
    ran("mod", obstacle="Another mod runs behind ours.")
    assert "fail Another mod" in said() and "is live" not in said()


@pytest.mark.parametrize(
    ("agent", "path", "event", "matcher", "level"),
    [
        ("codex", ".codex/hooks.json", "PostToolUse", "Bash", "fail"),
        ("gemini", ".gemini/settings.json", "AfterTool", "", "fail"),
        ("copilot", ".copilot/hooks/mine.json", "PostToolUse", "Bash", "fail"),
        ("copilot", ".copilot/hooks/mine.json", "PostToolUse", "Read", "note"),
    ],
)
def test_another_agents_hook_fails_if_it_stops_all_compaction(
    home, agent, path, event, matcher, level
):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": "mask.sh"}]}
    (home / path).parent.mkdir(parents=True)
    (home / path).write_text(json.dumps({"hooks": {event: [group]}}))
    assert b"stands aside" in run("init", "--agent", agent).stdout
    assert f"{level} cavefilter stands aside" in doctor()[1]


def test_a_client_that_is_known_or_seen_to_ignore_us_fails(said):
    ran("hook", "2.1.112")
    assert "fail Claude Code 2.1.112 ignores a hook's replacement" in said()
    ran("hook", "9.0.0", "The client ignored our replacement.")
    text = said()
    assert "note Claude Code 9.0.0 is untested" in text and "fail The client ignored" in text


def test_other_hooks_stop_only_the_fallback_and_are_never_run(said, settings, project):
    add_hook(settings, "touch ran # \x1b[2J", event="PostToolUse")
    ran("mod")
    assert "stands aside" not in said()
    ran("mod", ago=3600)
    ran("hook", "2.1.285")
    text = said()
    assert "the mod needs Claude Code" in text and "fail cavefilter stands aside" in text
    assert "\x1b" not in text and not (project / "ran").exists()


@pytest.mark.parametrize("place", ["drop-in", "plist", "server"])
def test_managed_settings_that_stop_our_hooks(said, home, tmp_path, monkeypatch, place):
    monkeypatch.setattr(settings_files, "MANAGED_FOLDER", str(tmp_path))
    monkeypatch.setattr(settings_files, "PROFILES_FOLDER", str(tmp_path))
    path, dump = {
        "drop-in": (tmp_path / "managed-settings.d/10-hooks.json", json.dumps),
        "plist": (
            tmp_path / "com.anthropic.claudecode.plist",
            lambda v: plistlib.dumps(v).decode(),
        ),
        "server": (home / ".claude/remote-settings.json", json.dumps),
    }[place]
    path.parent.mkdir(exist_ok=True)
    path.write_text(dump({"allowManagedHooksOnly": True}), "utf-8")
    assert re.search(f"fail allowManagedHooksOnly in .*{path.name}", said())


@pytest.mark.posix("the stand-in for the client is an sh script")
def test_the_client_on_path_is_asked_for_its_version(installed, tmp_path):
    (tmp_path / "claude").write_text("#!/bin/sh\necho '2.1.112 (Claude Code)'\n")
    (tmp_path / "claude").chmod(0o755)
    status, text = doctor(env={"PATH": f"{tmp_path}:{os.defpath}"})
    assert (status, "2.1.112 ignores" in text) == (1, True)


def test_the_tested_versions_are_those_that_the_tests_install():
    script = (Path(__file__).parents[2] / "scripts/setup").read_text("utf-8")
    tested = {setup.tested_version for setup in installs.setups().values()}
    assert tested <= set(re.findall(r"[@-](\d+\.\d+\.\d+)\b", script))


def test_without_a_shell_cavefilter_itself_is_still_tried(project, monkeypatch):
    run("init", "--agent", "codex")
    monkeypatch.setattr(trial, "hook_shell", lambda _: [])
    assert "started directly" in list(checks.of_agent("codex", project))[-1].text


@pytest.mark.parametrize("command", ["C:/'a b/c'/cavefilter", r"C:\Py\python.exe -m cavefilter"])
def test_a_marker_with_a_drive_letter_is_followed(tmp_path, monkeypatch, command):
    trying = trial.Trial(tmp_path, "claude", (), ["shell"])
    monkeypatch.setattr(trying, "shell", lambda typed: typed)
    monkeypatch.setattr(trial, "HITS", recall := f"{command} recall 3f9a1c07")
    assert trying.recall(f"a.py: [x]\n[shortened; full output: {recall}]")


def test_disable_all_hooks_counts_in_the_file_that_decides(installed, settings, project):
    edit(settings, lambda values: values.update(disableAllHooks=True))
    assert doctor() == (1, f"fail disableAllHooks in {settings} turns off every hook, and the mod.")
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text('{"disableAllHooks": false}')
    assert doctor() == (0, "")


def test_the_off_switch(installed):
    status, text = doctor(env={"CAVEFILTER_DISABLE": "1"})
    assert (status, "CAVEFILTER_DISABLE" in text) == (1, True)


def test_an_unwritable_store(settings):
    settings.write_text("{}")
    assert "is not writable (Not a directory)" in doctor(env={"XDG_DATA_HOME": str(settings)})[1]


def test_broken_files_are_named_with_their_line(settings):
    config = write_config("version = 1\nexclude = = 3\n")
    settings.write_text("{\n\n// mine\n}")
    status, text = doctor()
    assert (status, f"{config}:2" in text, f"{settings}:3" in text) == (1, True, True)


def test_a_filter_that_is_not_in_force_gets_a_note(installed):
    path = write_config("version = 1\n").with_name("filters.toml")
    path.write_text('version = 1\n[[filter]]\nname = "a"\ncommands = ["a"]\ndrop = ["("]\n')
    status, text = doctor()
    assert (status, text.startswith(f"note {path}:5")) == (0, True)


@pytest.mark.posix("only sh starts the launcher")
def test_a_missing_screen_fails_until_init_runs_again(installed, launcher):
    (launcher.parent / "screen" / "cavefilter").unlink()
    status, text = doctor()
    assert (status, "is stale" in text, "Round trip" in text) == (1, True, True)
    run("init")
    assert doctor() == (0, "")


@pytest.mark.parametrize(("local", "is_off"), [({}, True), ({"CAVEFILTER_DISABLE": "0"}, False)])
def test_doctor_and_config_agree_on_a_switch_in_the_settings(
    installed, settings, project, local, is_off
):
    edit(settings, lambda values: values.update(env={"CAVEFILTER_DISABLE": "1"}))
    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").write_text(json.dumps({"env": local}))
    reason = json.loads(run("config", "--json").stdout)["off_because"]
    status, text = doctor()
    assert (status, str(settings) in str(reason), str(reason) in text) == (is_off,) * 3


def test_off_and_the_projects_config_are_reported(installed, project):
    run("off", "--project")
    shared = project / ".cavefilter/config.toml"
    off = f"fail cavefilter is off: `enabled` is false in {shared}. Run `cavefilter on --project`."
    assert doctor() == (1, off)
    shared.write_text("[hook]\nrewrite = false\n")
    assert doctor() == (0, f"note hook.rewrite is off in {shared}.")
    shared.write_text("[hook]\nrewrite = false\nreplace_output = false\n")
    assert doctor()[0] == 1
    run("off")
    assert "Run `cavefilter on`." in doctor()[1]
