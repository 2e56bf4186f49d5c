import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.agents import hook_table
from cavefilter.agents.claude_code import setup
from cavefilter.base import splice
from tests.support.product import git, run

MOD = "cavefilter@skills-dir"
FOREIGN = {"type": "command", "command": "audit.sh"}
OTHERS = {
    "model": "opus",
    "permissions": {"allow": ["Bash(ls:*)", "Read(é)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [FOREIGN]}], "Stop": []},
}
CLEAN = json.dumps(OTHERS, indent=2, ensure_ascii=False) + "\n"
AS_SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "tabs": json.dumps(OTHERS, indent="\t"),
    "one line": json.dumps(OTHERS),
    "by hand": '\n{ "x" : 1.50 ,\n    "y": [1,2],  "z": "\\u00e9" }\n\n',
    "no hooks yet": '{"hooks": {}}',
    "null": '{"hooks": null}',
    "empty object": "{}",
    "empty": "",
    "blank": " \n",
}


def hooks():
    return setup.hook_entries(setup.personal_entry)


def succeed(*args, **options):
    done = run(*args, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def values(path):
    return json.loads(path.read_text("utf-8-sig"))


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def test_init_twice_and_uninstall_in_an_empty_home(home):
    succeed("init")
    installed = files_in(home)
    assert values(home / ".claude/settings.json") == {"hooks": hooks(), "appendPlugins": [MOD]}
    assert (home / ".claude/commands/cavefilter-terse.md").exists()
    assert "already" in succeed("init")
    assert files_in(home) == installed
    succeed("uninstall")
    assert [path.parent.name for path in files_in(home)] == ["backups"]
    assert "Nothing to remove" in succeed("uninstall")


@pytest.mark.parametrize("form", AS_SAVED)
def test_settings_as_people_save_them_come_back_byte_for_byte(settings, form):
    original = AS_SAVED[form].encode()
    settings.write_bytes(original)
    settings.chmod(0o640)
    mode = settings.stat().st_mode
    backup = re.search("content as (.*)", succeed("init"))[1]
    with open(backup, "rb") as file:
        assert file.read() == original
    assert hook_table.is_current(values(settings), hooks())
    written = settings.read_bytes()
    assert written.count(b"\r\n") == (written.count(b"\n") if form == "crlf" else 0)
    assert written.startswith(b"\xef\xbb\xbf") == (form == "bom")
    succeed("uninstall")
    assert settings.read_bytes() == original
    assert settings.stat().st_mode == mode


@pytest.mark.parametrize("form", ["clean", "bom", "crlf", "tabs", "one line", "by hand"])
def test_edits_made_after_init_survive_uninstall_and_so_does_the_layout(settings, form):
    settings.write_bytes(AS_SAVED[form].encode())
    succeed("init")
    settings.write_bytes(settings.read_bytes().replace(b"{", b'{"new":1,', 1) + b"\n")
    succeed("uninstall")
    after = settings.read_bytes()
    assert after == AS_SAVED[form].replace("{", '{"new":1,', 1).encode() + b"\n"


def test_an_old_handler_is_replaced_and_a_foreign_one_in_its_group_survives(settings):
    old = {"type": "command", "command": "'/old place'/cavefilter hook"}
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old, FOREIGN]}]}}))
    succeed("init")
    assert hook_table.is_current(values(settings), hooks())
    assert values(settings)["hooks"]["Stop"] == [{"hooks": [FOREIGN]}]
    succeed("uninstall")
    assert values(settings) == {"hooks": {"Stop": [{"hooks": [FOREIGN]}]}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "a": 1\n}', ":2: not valid JSON, which has no comments"),
        (b'{"a": 1,}', ":1: not valid JSON: a trailing comma"),
        (b'{"a": ', ":1: not valid JSON"),
        (b"[]", "must be a JSON object"),
        (b'{"hooks": []}', '"hooks" must be an object'),
        (b'{"hooks": {"PreToolUse": {}}}', '"hooks.PreToolUse" must be a list'),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{\n"a": "\xe9"}', ":2: not UTF-8"),
        (b"[" * 100_000, "not usable JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_settings_stop_init_with_the_cause(home, settings, content, cause):
    settings.write_bytes(content)
    done = run("init")
    assert done.returncode == 1
    assert str(settings) in done.stderr.decode()
    assert cause in done.stderr.decode()
    assert files_in(home) == {settings: content}


@pytest.mark.posix("makes a symlink")
@pytest.mark.parametrize("dangling", [False, True])
def test_a_symlink_is_kept_and_its_target_edited(settings, tmp_path, dangling):
    target = tmp_path / "dotfiles.json"
    if not dangling:
        target.write_text(CLEAN)
    settings.symlink_to(target)
    succeed("init")
    assert hook_table.own_handlers(values(target))
    succeed("uninstall")
    assert settings.is_symlink()
    assert not target.exists() if dangling else target.read_text() == CLEAN


@pytest.mark.parametrize("command", ["init", "tune --apply window-300k"])
def test_a_hard_link_is_kept(settings, tmp_path, command):
    (other := tmp_path / "dotfiles.json").write_bytes(CLEAN.encode())
    settings.hardlink_to(other)
    succeed(*command.split())
    assert settings.samefile(other) and values(other) != OTHERS
    succeed("uninstall")
    assert settings.samefile(other) and other.read_bytes() == CLEAN.encode()


@pytest.mark.parametrize("flags", [[], ["--project"]], ids=str)
def test_four_at_once_all_succeed_and_are_all_taken_back(home, tmp_path, launcher, flags):
    folders = [tmp_path / name for name in "abcd"]
    for folder in folders:
        git(tmp_path, "init", "-q", folder.name)
    for verb in ("init", "uninstall"):
        with ThreadPoolExecutor(len(folders)) as pool:
            for job in [pool.submit(succeed, verb, *flags, cwd=each) for each in folders]:
                job.result()
    assert not (launcher.exists() or files_in(home / ".claude") or [*tmp_path.glob("?/.claude")])


def test_another_config_folder_is_honoured_and_keeps_the_launcher_alive(home, tmp_path, launcher):
    elsewhere = {"CLAUDE_CONFIG_DIR": str(tmp_path / "work claude")}
    succeed("init", env=elsewhere)
    assert hook_table.own_handlers(values(tmp_path / "work claude/settings.json"))
    assert not (home / ".claude").exists()
    assert "remain in" in succeed("uninstall")
    assert launcher.exists()
    succeed("uninstall", env=elsewhere)
    assert not launcher.exists()


def test_a_dry_run_writes_nothing(home, settings, project):
    settings.write_text(CLEAN)
    assert "cavefilter hook" in succeed("init", "--dry-run")
    succeed("init", "--project", "--dry-run")
    assert files_in(home) == {settings: CLEAN.encode()}
    assert not (project / ".claude").exists()
    succeed("init")
    installed = files_in(home)
    assert "Would remove the hooks" in succeed("uninstall", "--dry-run")
    assert files_in(home) == installed


def test_an_unusable_data_folder_stops_init_before_the_settings_change(settings):
    settings.write_text(CLEAN)
    done = run("init", env={"XDG_DATA_HOME": str(settings)})
    assert done.returncode == 1
    assert b"Not a directory" in done.stderr
    assert settings.read_text() == CLEAN


def test_a_project_install_gives_git_nothing_to_commit(home, project):
    (project / "sub").mkdir()
    succeed("init", "--project", cwd=project / "sub")
    assert hook_table.own_handlers(values(project / ".claude/settings.local.json"))
    assert git(project, "status", "--porcelain") == b""
    assert not (home / ".claude").exists()
    succeed("uninstall")
    assert not (project / ".claude").exists()


def test_a_project_keeps_its_own_ignore_rules_and_the_users_install(home, project, launcher):
    (project / ".claude").mkdir()
    (project / ".claude/.gitignore").write_text("scratch")
    succeed("init")
    succeed("init", "--project")
    assert git(project, "status", "--porcelain", "-uall") == b"?? .claude/.gitignore\n"
    succeed("uninstall", "--project")
    assert files_in(project / ".claude") == {project / ".claude/.gitignore": b"scratch"}
    assert hook_table.is_current(values(home / ".claude/settings.json"), hooks())
    assert launcher.exists()


def test_tracked_local_settings_are_refused(project):
    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").write_text("{}")
    git(project, "add", ".")
    done = run("init", "--project")
    assert done.returncode == 1
    assert b"tracked by git" in done.stderr
    assert git(project, "diff") == b""


@pytest.mark.parametrize(
    ("handler", "ours"),
    [
        ({"command": "cavefilter hook"}, True),
        ({"command": "'/a b'/cavefilter hook"}, True),
        ({"command": "/a b/cavefilter", "args": ["hook"]}, True),
        ({"command": "'C:/Program Files/python.exe' -P -m cavefilter hook"}, True),
        ({"command": "audit.sh && cavefilter hook"}, False),
        ({"command": "/src/cavefilter/mine hook"}, False),
        ({"command": "cavefilter gain"}, False),
        ({"command": "echo 'cavefilter hook"}, False),
        ({"type": "http"}, False),
        ("cavefilter hook", False),
    ],
)
def test_our_handlers_are_recognised(handler, ours):
    assert hook_table.is_ours(handler) is ours


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(2, 4) | st.text('a"{],\né', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab}"), inner),
    max_leaves=8,
)
objects = st.dictionaries(st.sampled_from("abc"), json_values)


@given(objects, objects, st.sampled_from([None, 0, 2, "\t"]))
def test_a_spliced_document_holds_the_new_value(old, new, indent):
    text = json.dumps(old, indent=indent)
    assert json.loads(splice.updated(text, new)) == new
    assert splice.updated(text, old) == text
