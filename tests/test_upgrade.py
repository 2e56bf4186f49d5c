"""What an earlier release stored still works once this one is installed in its place."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

import cavefilter
from cavefilter import agents
from cavefilter.prose import terse
from cavefilter.store import tuned
from tests.client.test_prose import times
from tests.prose.sample import ORIGINAL
from tests.proxy.scripted import Api, request, results, search
from tests.support import agents as clients
from tests.support import shop
from tests.support.client import Call, bash, drive, session
from tests.support.conversation import recall_id, search_hits
from tests.support.product import git, write_config
from tests.support.transcript import Transcript

pytestmark = pytest.mark.posix("the earlier releases ran only there")
RELEASES = ["d086acd", "64fef94"]
LATER_RELEASES = pytest.mark.parametrize("install", RELEASES[1:], indirect=True)
HITS = search_hits(40, 10).encode() + b"\n"
FILTERS = "version = 1\n[[filter]]\nname = 'a'\ncommands = ['deploy']\ndrop = ['^sent ']\n"
SENT = "".join(f"sent part {n} of the archive\n" for n in range(200)).encode() + b"done\n"


class Install:
    """A folder that holds the package, as site-packages does."""

    def __init__(self, folder, project):
        self._folder = folder
        self._argv = [sys.executable, "-P", "-m", "cavefilter"]
        self._options = {"cwd": project, "env": {**os.environ, "PYTHONPATH": str(folder)}}

    def __call__(self, *args, stdin=b""):
        done = subprocess.run([*self._argv, *args], input=stdin, stdout=-1, **self._options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def upgrade(self):
        assert self("hook", stdin=b"{}") == b""
        assert not (self._folder / "cavefilter/install/journal.py").exists()
        shutil.rmtree(self._folder / "cavefilter")
        shutil.copytree(Path(cavefilter.__file__).parent, self._folder / "cavefilter")

    @contextmanager
    def proxy(self, api):
        argv = [*self._argv, "proxy", "--port", "0", "--upstream", api.url]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **self._options) as process:
            url = process.stdout.readline().split()[2].rstrip(",")

            def send(body):
                urllib.request.urlopen(f"{url}/v1/messages", json.dumps(body).encode()).read()
                return results(api.received[-1].json)

            try:
                yield send
            finally:
                process.terminate()


@pytest.fixture
def project(tmp_path):
    git(tmp_path, "init", "-q", "project")
    return tmp_path / "project"


@pytest.fixture(params=RELEASES)
def install(request, tmp_path, project):
    archive = git(Path(__file__).parents[1], "archive", request.param, "cavefilter", check=False)
    if not archive:
        pytest.skip("this checkout has no history to take the release from")
    (tmp_path / "site").mkdir()
    subprocess.run(["tar", "x"], input=archive, cwd=tmp_path / "site", check=True)
    return Install(tmp_path / "site", project)


def test_hook_entries_work_and_can_be_upgraded_or_removed(install, project, home):
    settings = home / ".claude" / "settings.json"
    settings.parent.mkdir()
    settings.write_text(own := '{\n\t"permissions": {"allow": ["Bash(ls:*)"]}\n}\n')
    install("init")
    handlers = settings.read_text().count('"command":')
    install.upgrade()

    (project / "new.txt").write_text("x")
    status = drive(project, [bash("git status")], home=home).results[0]
    assert status.permission == "allowed"
    assert "new.txt" in status.text and 'use "git add' not in status.text

    install("init")
    assert handlers <= settings.read_text().count('"command":') < 2 * handlers
    install("doctor")
    install("uninstall")
    assert settings.read_text() == own


def test_until_init_runs_again_guards_hold_and_the_user_is_told(install, project, home):
    masked = {"stdout": "masked", "stderr": "", "interrupted": False, "isImage": False}
    reply = {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": masked}}
    masker = {"type": "command", "command": f"grep -q secret && echo '{json.dumps(reply)}'"}
    settings = {"permissions": {"allow": ["Bash(git push:*)", "Bash(make:*)"]}}
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    (project / "Makefile").write_text("test:\n\t@echo ran\n")
    (project / "secrets.py").write_text("secret = compute(1)\n" * 600)
    install("init")
    install.upgrade()

    with session(project, home=home) as talk:
        talk.say("Go.", [bash("git push"), bash("make test")])
        talk.say("Go on.")
    logs = "".join(log.read_text() for log in home.glob(".claude/projects/*/*.jsonl"))
    assert "make test" in logs and "CAVEFILTER_CALL" not in logs
    assert json.dumps(talk.events).count("Run `cavefilter init` again") == 1
    assert "cavefilter init" not in json.dumps(talk.model.requests)

    (project / ".claude").mkdir()
    hooks = {"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [masker]}]}}
    (project / ".claude/settings.json").write_text(json.dumps(hooks))
    assert (
        drive(project, [bash("grep -Hn compute secrets.py")], home=home).results[0].text == "masked"
    )
    assert not list(home.glob(".local/share/cavefilter/originals/*"))

    install("init")
    assert "cavefilter init" not in json.dumps(drive(project, [], home=home).events)


def test_a_conversation_goes_on_and_its_records_open(install, project, home):
    shop.make(project)
    view = Call("Read", {"file_path": str(project / "long.py")})
    (project / "long.py").write_text("".join(f"value_{n} = load({n})\n" for n in range(400)))
    install("init")
    install("crew", "install")
    calls = [bash(f"{shop.SEARCH} | cat"), bash("git status"), view]
    old = drive(project, calls, home=home, prompt="/cavefilter-terse ultra")
    key = recall_id(old.results[0].text)
    install.upgrade()
    install("init")

    assert json.loads(install("gain", "--json"))["total"]["net"] > 3000
    assert key.encode() in install("cuts") and b"compute(" in install("cuts", key)
    assert install("crew").count(b" installed") == 3
    resume = ["--resume", old.events[0]["session_id"]]
    with session(project, home=home, args=resume) as talk:
        [recalled] = talk.say("Go on.", [bash(f"cavefilter recall {key} --lines 3-3")]).results
        talk.say("/compact")
        after = talk.say("Again.", [view])
    assert (recalled.permission, recalled.text.count("compute(")) == ("allowed", 1)
    assert after.results[0].text.count(" = load(") == 400
    assert times(terse.rules("ultra"), after.requests[0]) == 1
    install("uninstall")
    install("purge")
    assert not [*home.glob(".claude/**/cavefilter*"), *home.glob(".local/**/originals/*")]


@LATER_RELEASES
def test_a_hook_that_was_declared_harmless_stays_so(install, project, home):
    hooks = {"PostToolUse": [{"hooks": [{"type": "command", "command": "cat >>log"}]}]}
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    key = re.search(rb"(\w+)  in the way", install("harmless"))[1]
    install("harmless", key)
    install.upgrade()
    assert key + b"  harmless" in install("harmless")


@pytest.mark.agents
@LATER_RELEASES
@pytest.mark.parametrize("agent", ["codex", "gemini", "copilot", "opencode"])
def test_the_other_agents_entries_work_without_another_init(install, project, home, agent):
    shop.make(project)
    install("init", "--agent", agent)
    install.upgrade()
    model = "gpt-5.5" if agent == "codex" else None  # it calls the shell directly
    run = clients.drive(agent, project, [shop.SEARCH], home=home, model=model)
    assert install("recall", recall_id(run.results[0].text)).count(b"compute(") == 450


@LATER_RELEASES
@pytest.mark.parametrize("renews", [False, True])
@pytest.mark.parametrize("flags", [[], ["--project"], ["--shared"]], ids=str)
def test_the_files_of_every_agent_are_renewed_or_removed(install, project, home, flags, renews):
    top = project if flags else home
    (top / ".codex").mkdir()
    (top / ".codex/config.toml").write_text("[features]\nweb = true  # mine\n")

    def files():
        folders = (".claude", ".codex", ".gemini", ".github", ".copilot", ".opencode", ".config")
        found = (path for name in folders for path in (top / name).rglob("*"))
        return {path: path.read_bytes() for path in found if path.is_file()}

    before, init = files(), ["init", *flags, "--direct-tools"]
    init += [f"--agent={agent}" for agent in agents.PACKAGES]
    install(*init)
    install.upgrade()
    if renews:
        install(*init)
        assert not any(b"CAVEFILTER_ENTRY=2" in content for content in files().values())
    install("uninstall", *flags)
    assert files() == before
    assert not (home / ".local/share/cavefilter/bin").exists()


@LATER_RELEASES
@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("order", [("init", "tune"), ("tune", "init"), ("tune",)], ids="-".join)
def test_what_tune_set_still_applies_and_is_taken_back(install, project, home, order, is_edited):
    for n in range(10):  # a history in which the removed lever `unused-tools` paid
        log = Transcript(home / f".claude/projects/app/{n}.jsonl", cwd=str(project))
        for _ in range(4):
            log.prompt()
            log.request(read=0, write=30_000)
    settings = home / ".claude/settings.json"
    settings.write_text(own := '{\n\t"permissions": {"deny": ["Read(.env)"]}\n}\n')
    config = write_config(own_config := "exclude = ['ls']  # mine\r\n".encode("utf-16"))
    for command in order:
        install(*{"init": ["init"], "tune": ["tune", "--apply", "thrifty"]}[command])
    assert "ListAgents" in settings.read_text() and "disableWorkflows" in settings.read_text()
    if is_edited:
        settings.write_text(settings.read_text() + "\n")
    install.upgrade()

    assert json.loads(install("config", "--json"))["settings"]["compaction.between_tasks"]
    assert len(tuned.entries()) == 1
    install("tune", "--undo")
    assert "ListAgents" not in settings.read_text() and config.read_bytes() == own_config
    install("uninstall")
    assert (settings.read_text(), tuned.entries()) == (own + "\n" * is_edited, [])


def test_history_originals_config_and_trust(install, project):
    write_config("exclude = ['ls']\r\n[budgets]\r\nsearch = 900\r\n".encode("utf-16"))
    (project / ".cavefilter").mkdir()
    (project / ".cavefilter/filters.toml").write_text(FILTERS)
    install("trust")
    install("terse", "lite")
    large = HITS * 200
    keys = [recall_id(install("pipe", "-c", "rg x", stdin=each).decode()) for each in (HITS, large)]
    gain, config = (json.loads(install(name, "--json")) for name in ("gain", "config"))
    install.upgrade()

    assert json.loads(install("gain", "--json"))["total"].items() >= gain["total"].items()
    assert [install("recall", key) for key in keys] == [HITS, large]
    now = json.loads(install("config", "--json"))
    assert now.keys() >= config.keys() and now["settings"].keys() >= config["settings"].keys()
    chosen = [now["settings"][key] for key in ("exclude", "budgets.search", "terse.level")]
    assert (chosen, now["problems"]) == ([["ls"], 900, "lite"], [])
    for comment in ("", "# Added since.\n"):
        (project / ".cavefilter/filters.toml").write_text(comment + FILTERS)
        assert install("pipe", "-c", "deploy", stdin=SENT).startswith(b"[200 lines left out]")


def test_a_compressed_file_can_be_restored(install, project):
    (project / "CLAUDE.md").write_text(ORIGINAL)
    install("compress", "CLAUDE.md")
    assert (project / "CLAUDE.md").read_text() != ORIGINAL
    install.upgrade()
    install("compress", "--restore", "CLAUDE.md")
    assert (project / "CLAUDE.md").read_text() == ORIGINAL


def test_the_proxy_goes_on_with_its_earlier_decisions(install):
    write_config("budgets.search = 500")
    with Api() as api:
        with install.proxy(api) as send:
            [first] = send(request(search(1)))
        install.upgrade()
        write_config("")
        with install.proxy(api) as send:
            again, new = send(request(search(1), search(2, "find")))
    assert again == first and "recall" in first and len(new) > len(first)
    assert install("recall", recall_id(first)).count(b"lookup(") == 540
