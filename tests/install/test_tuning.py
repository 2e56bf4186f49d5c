"""`tune --apply`, `--undo` and `uninstall`, as the user types them."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from cavefilter import config
from cavefilter.cli import cli
from cavefilter.store import tuned
from tests.support.product import git, write_config
from tests.support.transcript import Transcript

OWN = json.dumps({"model": "opus", "permissions": {"deny": ["Read(é)"]}}, indent=2) + "\n"
AS_SAVED = {
    "none": None,
    "clean": OWN,
    "bom and crlf": "\ufeff" + OWN.replace("\n", "\r\n"),
    "by hand": '\n{ "x" : 1.50 ,\n    "permissions": { "deny": [ ] },  "hooks": { } }\n\n',
    "empty object": "{ }",
    "empty": "",
}
THRIFTY, CAUTIOUS, UNDO = "tune --apply thrifty", "tune --apply cautious", "tune --undo"
ORDERS = (
    (THRIFTY, UNDO),
    (THRIFTY, CAUTIOUS, THRIFTY, "uninstall"),
    ("init", THRIFTY, "uninstall"),
    (THRIFTY, "init", "uninstall"),
    (CAUTIOUS, "init", THRIFTY, UNDO, "uninstall"),
    ("init", THRIFTY, UNDO, CAUTIOUS, "init", "uninstall"),
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    git(tmp_path, "init")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def path(home):
    (home / ".claude").mkdir(exist_ok=True)
    return home / ".claude/settings.json"


@pytest.fixture
def history(home, project):
    """One in which every lever pays."""
    for n in range(10):
        log = Transcript(home / f".claude/projects/app/{n}.jsonl", cwd=str(project))
        for _ in range(4):
            log.time += 600
            log.prompt()
            log.request(read=0, write=30_000)


def typed(command, status=0):
    done = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def values(path):
    return json.loads(path.read_text("utf-8-sig"))


def content(path):
    return path.read_bytes().decode() if path.exists() else None


def waits(folder):
    return tuned.waits_between_tasks(str(folder), config.load().flag("compaction.between_tasks"))


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize("flag", ["", " --project"])
def test_the_same_bytes_come_back_in_any_order(path, project, history, saved, flag):
    path = project / ".claude/settings.local.json" if flag else path
    if saved is not None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(saved.encode())
    listing = sorted(project.glob(".claude/**/*"))
    for *changes, last in ORDERS:
        for command in changes:
            typed(command + flag)
            if "--apply" in command:
                assert values(path)["autoCompactWindow"] == (
                    200_000 if command == THRIFTY else 300_000
                )
                assert waits(project) == (command == THRIFTY)
        typed(last + flag)
        assert content(path) == saved, changes
        assert sorted(project.glob(".claude/**/*")) == listing
        assert not os.path.exists(config.config_path())
        assert not os.path.exists(tuned.path())


def test_undo_leaves_the_hooks_as_init_wrote_them(path, history):
    path.write_text(OWN)
    typed("init")
    installed = content(path)
    typed("uninstall")
    for order in (("init", THRIFTY, UNDO), (THRIFTY, "init", UNDO)):
        for command in order:
            typed(command)
        assert content(path) == installed
        typed("uninstall")


def test_no_history_sets_the_window_alone(path):
    said = typed(THRIFTY)
    assert values(path) == {"autoCompactWindow": 200_000}
    assert '+  "autoCompactWindow": 200000' in said
    assert "hooks are not installed" in said
    assert not {"$", "%"} & set(said)
    assert "already" in typed(THRIFTY)
    assert "cache-ttl is not set" in typed("tune --apply cache-ttl")


def test_a_dry_run_and_a_report_change_nothing(home, path, history):
    def files():
        return {each: each.read_bytes() for each in home.rglob("*") if each.is_file()}

    before = files()
    typed("tune")
    assert '+  "promptCacheTtl": "1h"' in typed(THRIFTY + " --dry-run")
    assert files() == before
    assert json.loads(typed("tune --apply window-200k,cache-ttl --json"))["messages"]
    assert set(values(path)) == {"autoCompactWindow", "promptCacheTtl"}
    before = files()
    assert "Would take back" in typed(UNDO + " --dry-run")
    assert "Would take back" in typed("uninstall --dry-run")
    assert files() == before


def test_the_users_own_values_need_force_and_come_back(path, project, history):
    own = {"autoCompactWindow": 500_000}
    path.write_text(json.dumps(own))
    settings = write_config("# mine\r\n[compaction]\r\nbetween_tasks = false # no\r\n")
    before = content(path), content(settings)
    assert "Kept your own autoCompactWindow, 500000" in typed(THRIFTY)
    assert values(path) == {**own, "promptCacheTtl": "1h"}
    assert not waits(project)
    typed(THRIFTY + " --force")
    assert (values(path)["autoCompactWindow"], waits(project)) == (200_000, True)
    typed(CAUTIOUS)
    typed(UNDO)
    assert (content(path), content(settings)) == before


def test_later_edits_survive(path, history):
    typed(THRIFTY)
    edited = values(path) | {"theme": "dark", "autoCompactWindow": 400_000}
    path.write_text(json.dumps(edited))
    typed("config set terse.level lite")
    assert "Left autoCompactWindow" in typed("uninstall")
    mine = {"autoCompactWindow": 400_000, "theme": "dark"}
    assert values(path) == mine
    settings = config.load()
    assert (settings.text("terse.level"), waits(".")) == ("lite", False)


def test_what_was_made_for_our_values_goes_with_them(path, history):
    typed(CAUTIOUS)
    path.write_text(json.dumps(values(path) | {"theme": "dark"}))
    typed(UNDO)
    assert values(path) == {"theme": "dark"}


def test_a_project_keeps_to_itself_and_out_of_git(path, project, home):
    typed(THRIFTY + " --project")
    assert git(project, "status", "--porcelain") == b""
    assert (waits(project / "src"), waits(f"{project}-other"), path.exists()) == (
        True,
        False,
        False,
    )
    assert "--undo --project" in typed(UNDO)
    typed(THRIFTY)
    assert "settings.local.json sets autoCompactWindow too" in typed(CAUTIOUS)
    typed(THRIFTY)
    typed(CAUTIOUS + " --project")
    assert (waits(project), waits(home)) == (False, True)
    local = project / ".claude/settings.local.json"
    local.write_text(json.dumps(values(local) | {"theme": "dark"}))
    typed("uninstall")
    assert git(project, "status", "--porcelain") == b""
    git(project, "add", "-f", local)
    assert "tracked by git" in typed(CAUTIOUS + " --project", 1)


def test_settings_that_cannot_be_edited_are_left(path, project, history):
    path.write_text(text := '{"a": 1,}')
    assert "trailing comma" in typed(THRIFTY, 1)
    assert (content(path), tuned.entries(), waits(project)) == (text, [], False)


def test_a_config_saved_as_utf_16_comes_back(path, project):
    settings = write_config(saved := "exclude = ['é']\r\n".encode("utf-16"))
    typed(THRIFTY)
    assert waits(project)
    typed(UNDO)
    assert settings.read_bytes() == saved


def test_a_broken_config_or_record_loses_nothing(path, project):
    broken = write_config("[compaction")
    assert "config.toml:1" in typed(THRIFTY, 1)
    assert not path.exists()
    broken.unlink()
    typed("init")
    typed(CAUTIOUS)
    with open(tuned.path(), "w") as file:
        file.write('{"version": 1, "files": {"x": 3}}')
    assert "is damaged" in typed(UNDO, 1)
    assert not waits(project)
    assert "is damaged" in typed("uninstall")
    assert values(path) == {"autoCompactWindow": 300_000}
    assert content(Path(tuned.path())) == '{"version": 1, "files": {"x": 3}}'


@pytest.mark.parametrize(
    "options",
    ["--apply window-120k", "--apply thrifty,cautious", "--force", "--undo --apply thrifty"],
)
def test_bad_options_are_refused(path, options):
    typed(f"tune {options}", 2)
    assert not path.exists()
