"""`init --shared`, beside the personal kinds of install."""

import os

from tests.install.test_doctor import doctor
from tests.install.test_init import files_in, succeed
from tests.support.product import CAVEFILTER, git, run

SHARED = [
    b".claude/cavefilter.sh",
    b".claude/commands/cavefilter-compress.md",
    b".claude/commands/cavefilter-terse.md",
    b".claude/settings.json",
    b".claude/skills/cavefilter/.claude-plugin/plugin.json",
    b".claude/skills/cavefilter/.gitignore",
    b".claude/skills/cavefilter/hooks/hooks.json",
    b".claude/skills/cavefilter/hooks/register.js",
    b".claude/skills/cavefilter/hooks/state.d.ts",
]
OFF_PATH = {"PATH": os.defpath}


def commit(project):
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add cavefilter")


def test_the_files_are_the_same_on_every_machine(project, tmp_path):
    succeed("init", "--shared", env=OFF_PATH)
    commit(project)
    assert git(project, "ls-files").split() == SHARED
    for content in files_in(project / ".claude").values():
        assert not any(os.fsencode(p) in content for p in (CAVEFILTER, tmp_path.parent))
    succeed("init", "--shared", env={"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path / "d")})
    assert git(project, "status", "--porcelain") == b""


def test_the_teams_settings_are_short_and_work_with_crlf_line_ends(project):
    succeed("init", "--shared")
    text = (project / ".claude/settings.json").read_text("utf-8")
    assert text.count("\n") < 40 and len(text) < 3500
    for path, content in files_in(project / ".claude").items():
        path.write_bytes(content.replace(b"\n", b"\r\n"))
    assert doctor() == (0, "")


def test_a_teammate_checks_keeps_and_removes_them(project, tmp_path):
    succeed("init", "--shared")
    commit(project)
    (other := tmp_path / "other").mkdir()
    env = {"HOME": str(other), "PATH": f"{os.path.dirname(CAVEFILTER)}:{os.defpath}"}
    assert doctor(env=env) == (0, "")
    assert doctor(env={**env, **OFF_PATH})[0] == 1
    succeed("init", "--project", env={**env, **OFF_PATH})
    assert "`cavefilter uninstall --shared`" in succeed("uninstall", env=env)
    assert git(project, "status", "--porcelain", "--ignored") == b""
    succeed("uninstall", "--shared", env=env)
    assert not (project / ".claude").exists()


def test_a_personal_install_stops_hiding_the_shared_commands(project):
    succeed("init", "--project", env=OFF_PATH)
    succeed("init", "--shared")
    commit(project)
    assert git(project, "ls-files").split() == SHARED
    succeed("uninstall", "--project")
    assert git(project, "status", "--porcelain", "--ignored") == b""


def test_the_projects_own_ignore_rule_is_named(project):
    (project / ".gitignore").write_text(".claude/\n")
    assert "git ignores .claude/settings.json" in succeed("init", "--shared")


def test_in_the_home_folder_the_users_own_settings_are_not_the_teams(home, settings):
    done = run("init", "--shared", cwd=home)
    assert (done.returncode, b"is for all your projects" in done.stderr) == (1, True)
    succeed("init", cwd=home)
    installed = files_in(home)
    succeed("uninstall", "--shared", cwd=home)
    succeed("uninstall", "--project", cwd=home)
    assert files_in(home) == installed
