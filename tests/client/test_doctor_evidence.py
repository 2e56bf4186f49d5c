"""What `doctor` says once the real client has run what `init`, or the plugin, installed."""

import os
import shlex
import shutil
import subprocess
from unittest import mock

import pytest

from cavefilter.agents import trial
from tests.client.test_prose import claude, install_plugin, repository  # noqa: F401
from tests.support import client, mods
from tests.support.client import bash
from tests.support.product import CAVEFILTER, run

SEARCH = "grep -Hn compute totals.py | cat"
LOGGER = [{"matcher": "Bash", "hooks": [{"type": "command", "command": "cat >>~/log"}]}]


class Project(mods.Project):
    """The client is on PATH, as a user's is."""

    def __init__(self, root, *init, version=None):
        super().__init__(root, *init)
        self.client = client.old_client(version) if version else client.client_path()
        (self.root / "bin/claude").symlink_to(self.client)
        if version:
            (self.root / "bin/node").symlink_to(shutil.which("node"))
        (self.project / "totals.py").write_text(trial.search_output(250), "utf-8")

    def compacts(self, **options):
        with mock.patch.object(client, "client_path", lambda: self.client):
            return "cavefilter recall" in self.texts(SEARCH, **options)[0]

    def init(self):
        return run("init", env={"HOME": str(self.home), **self.env()}).stdout.decode()


@pytest.mark.parametrize("how", ["", "--project", "--shared", "plugin"])
def test_the_mod_is_seen_to_be_live(tmp_path, request, how):
    project = Project(tmp_path / "world", *[how] * how.startswith("--"))
    if how == "plugin":
        project.cavefilter("uninstall")
        install_plugin(project.home, request.getfixturevalue("repository"))
    said = project.doctor()[1]
    assert "not yet been seen" in said and "is live" not in said
    assert project.compacts()
    status, said = project.doctor()
    assert (status, "ok The mod is live" in said) == (0, True), said
    assert "is the version that cavefilter was tested with" in said


def test_a_later_clear_is_no_sign_that_the_mod_has_gone(tmp_path):
    project = Project(tmp_path / "world")
    with project.session() as talk:
        talk.say("Go.", [bash("true")])
        for record in (project.data / "ran").iterdir():
            os.utime(record, (record.stat().st_mtime - 3600,) * 2)
        talk.say("/clear")
        talk.say("Go on.")
    assert "ok The mod is live" in project.doctor()[1]


def test_a_mod_that_is_listed_behind_ours_fails_until_init_runs_again(tmp_path):
    project = Project(tmp_path / "world")
    project.add_mod("masker", "on('session.append', (_, e, next) => next(e))")
    project.settle(appendPlugins=["cavefilter@skills-dir", "masker@skills-dir"])
    assert not project.compacts()
    status, said = project.doctor()
    assert (status, "the plugin masker" in said, "cavefilter init" in said) == (1, True, True), said
    project.init()
    assert (project.compacts(), project.doctor()[0]) == (True, 0)


@pytest.mark.agents
@pytest.mark.parametrize("version", ["2.1.285", "2.1.321"])
def test_an_older_client_gets_the_fallback_which_another_hook_stops(tmp_path, version):
    project = Project(tmp_path / "world", version=version)
    assert "the mod needs Claude Code" in project.init()
    assert project.compacts()
    status, said = project.doctor()
    assert (status, "fallback is live" in said, f"{version} is untested" in said) == (0, True, True)
    project.write(project.project / ".claude/settings.json", {"hooks": {"PostToolUse": LOGGER}})
    assert not project.compacts()
    status, said = project.doctor()
    assert (status, said.count("stands aside")) == (1, 1)


@pytest.mark.agents
def test_a_client_that_ignores_us_is_named_by_init_and_fails_once(tmp_path):
    project = Project(tmp_path / "world", version="2.1.112")
    assert "2.1.112 ignores" in project.init()
    assert not project.compacts()
    status, said = project.doctor()
    assert (status, said.count("2.1.112 ignores")) == (1, 1)


@pytest.mark.linux("managed settings need a mount namespace")
@pytest.mark.parametrize(
    ("policy", "verdict"),
    [
        ({"allowManagedHooksOnly": True}, "fail allowManagedHooksOnly in /etc/claude-code/"),
        ({"strictKnownMarketplaces": []}, "fallback is live, as strictKnownMarketplaces"),
    ],
    ids=["no hooks", "no mod"],
)
def test_a_managed_drop_in(tmp_path, policy, verdict):
    project = Project(tmp_path / "world")
    assert project.compacts()
    project.write("etc/claude-code/managed-settings.d/10-policy.json", policy)
    mount = f'mount -t overlay none -o lowerdir={project.root}/etc:/etc /etc && exec "$0" "$@"'
    managed = ["unshare", "-Urm", "sh", "-c", mount]
    start = shlex.join([*managed, str(project.client)])
    project.client = project.write("managed", f'#!/bin/sh\nexec {start} "$@"\n')
    project.client.chmod(0o755)
    for record in (project.data / "ran").iterdir():
        os.utime(record, (record.stat().st_mtime - 3600,) * 2)

    assert project.compacts() != verdict.startswith("fail")
    env = {"HOME": str(project.home), **project.env()}
    argv = [*managed, CAVEFILTER, "doctor"]
    done = subprocess.run(argv, cwd=project.project, env=env, capture_output=True, text=True)
    assert done.returncode == verdict.startswith("fail")
    assert verdict in done.stdout and "The mod is live" not in done.stdout


def test_the_client_accepts_the_plugin(home, request):
    folder = request.getfixturevalue("repository")
    assert "Validation passed" in claude(home, "plugin", "validate", folder)
