"""How `init` and `uninstall` treat the mod's files and its seat in `appendPlugins`."""

import json
import shutil

import pytest

from tests.install.test_doctor import doctor, edit
from tests.install.test_init import MOD, files_in, succeed, values
from tests.support.product import git


def as_the_client_does(folder):
    (folder / ".claude-plugin/types").mkdir()
    (folder / ".claude-plugin/types/index.d.ts").touch()
    (folder / "tsconfig.json").touch()


def test_the_mod_is_seated_last_and_the_users_own_stay(settings):
    settings.write_text(json.dumps({"appendPlugins": ["masker@team"]}))
    succeed("init")
    edit(settings, lambda values: values["appendPlugins"].append("later@team"))
    succeed("init")
    assert values(settings)["appendPlugins"] == ["masker@team", "later@team", MOD]
    succeed("uninstall")
    assert values(settings) == {"appendPlugins": ["masker@team", "later@team"]}


def test_its_seat_goes_even_without_a_journal(home, settings):
    settings.write_text('{"model": "opus"}')
    succeed("init")
    shutil.rmtree(home / ".local/share/cavefilter/backups")
    succeed("uninstall")
    assert settings.read_text() == '{"model": "opus"}'


def test_a_foreign_folder_of_that_name_is_left_alone(home, settings):
    (folder := home / ".claude/skills/cavefilter").mkdir(parents=True)
    (folder / "tsconfig.json").write_text("mine")
    assert "The mod is not installed" in succeed("init")
    assert list(values(settings)) == ["hooks"]
    assert "the mod is not installed" in doctor()[1]
    succeed("uninstall")
    assert files_in(home / ".claude") == {folder / "tsconfig.json": b"mine"}


def test_an_edited_mod_fails_doctor_and_is_saved_by_init(home):
    succeed("init")
    source = home / ".claude/skills/cavefilter/hooks/register.js"
    source.write_bytes(edited := source.read_bytes() + b"// mine\n")
    assert doctor() == (1, f"fail {source} is incomplete or outdated. Run `cavefilter init`.")
    assert "Saved your edited register.js" in succeed("init")
    assert edited in files_in(home / ".local/share/cavefilter/backups").values()
    assert doctor() == (0, "")


@pytest.mark.parametrize("flag", ["--project", "--shared"])
def test_what_the_client_adds_is_ignored_by_git_and_removed(project, flag):
    succeed("init", flag)
    before = git(project, "status", "--porcelain", "-uall")
    assert (b"register.js" in before) == (flag == "--shared")
    as_the_client_does(project / ".claude/skills/cavefilter")
    assert git(project, "status", "--porcelain", "-uall") == before
    succeed("uninstall", flag)
    assert not (project / ".claude").exists()


def test_a_personal_mod_beside_team_hooks_from_before_the_mod(project):
    succeed("init", "--shared")
    shutil.rmtree(project / ".claude/skills")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add hooks")
    succeed("init", "--project")
    assert (project / ".claude/skills/cavefilter/hooks/register.js").exists()
    assert git(project, "status", "--porcelain") == b""
    succeed("uninstall", "--project")
    assert git(project, "status", "--porcelain", "--ignored") == b""
