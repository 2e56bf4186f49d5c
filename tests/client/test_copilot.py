"""The hooks under the real Copilot."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import agents, mcp_server, product, shop
from tests.support.agents import Call, Read

pytestmark = pytest.mark.agents
SOURCE = "source/billing/module_0.py"
SMALL_SEARCH = f"{shop.SEARCH}/billing/module_[0125]*.py | sort"  # else Copilot regroups it
MASK = """echo '{"modifiedResult":{"resultType":"success","textResultForLlm":"masked"}}'"""


@pytest.fixture
def project(tmp_path):
    shop.cavefilter("init", "--agent", "copilot", cwd=shop.make(tmp_path))
    return tmp_path


@pytest.fixture
def drive(project, home, tmp_path_factory):
    cache = str(tmp_path_factory.getbasetemp() / "copilot")  # the client unpacks itself once

    def run(steps, env=shop.ENV, **options):
        env = {"XDG_CACHE_HOME": cache, **env}
        return agents.drive("copilot", project, steps, home=home, env=env, **options)

    return run


def texts(run):
    return [result.text for result in run.results]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def exited(code):
    return f" completed with exit code {code}>"


def test_results_come_back_compact_once_and_recall_gives_the_original(project, drive):
    shop.cavefilter("init", "--agent", "copilot", "--shared", cwd=project)
    shop.cavefilter("init", "--shared", cwd=project)  # Claude Code's, which Copilot runs too
    write(project / "check", f"{shop.TESTS}\n")
    (project / "long.py").write_text("".join(f"value_{n} = load({n})\n" for n in range(400)))
    steps = [
        "sh check",
        f"{shop.SEARCH}/billing/module_0.py source/billing/module_50.py",
        SMALL_SEARCH,
        f"{shop.SEARCH} | sort",
        f"cat {SOURCE}",
    ]
    edit = Call("edit", {"path": str(project / "long.py"), "old_str": "(200)", "new_str": "(-1)"})

    run = drive([*steps, Read("long.py"), edit, Read("long.py")])

    failing, its_own, search, large, source, read, _, reread = texts(run)
    assert shop.has_every_failure(failing) and failing.endswith(exited(1)) and len(failing) < 4000
    assert its_own.startswith("[grep content: 100 matches") and "cavefilter" not in its_own
    assert "cavefilter recall" in search and search.count(exited(0)) == 1
    assert "module_400.py" in large and len(large) < 4000
    assert source.startswith((project / SOURCE).read_text("utf-8"))
    assert read.count("\n") == 400
    assert reread.startswith("[Lines 200-202]\nvalue_199 = load(199)\nvalue_200 = load(-1)\n")
    assert "stands aside" not in run.stdout
    runs = shop.rows("run")
    assert [row["agent"] for row in runs] == ["copilot"] * 6
    assert runs[2]["before"] < 400  # the baseline is Copilot's preview

    recall = shop.recall_of(large)
    steps = [shop.recall_of(search), recall, f"{recall} --page 2", f"{recall} | wc -l"]
    allowed = ["--allow-tool", "shell(cavefilter:*)"]
    whole, page, rest, count = texts(drive(steps, approve=False, args=allowed))

    assert whole.startswith(f"{shop.original_of(search).rstrip()}\n<shellId")
    assert "[page 1 of 2; next: " in page
    assert (page + rest).count("compute(") == 450
    assert count.startswith("450\n")
    assert len(shop.rows("recall")) == 4


def test_a_value_that_copilot_redacts_stays_hidden(project, home, drive):
    secret = "ghp_" + "made0up0x" * 4
    write(project / "noisy", f"seq 9000; echo 'error: login with {secret} failed'; exit 1\n")

    run = drive(["sh noisy"])

    assert "error: login with ****** failed" in run.results[0].text
    assert secret not in json.dumps(run.requests)
    assert "login with ****** failed" in shop.original_of(run.results[0].text)
    assert not any(secret.encode() in data for data in shop.files_in(home).values())


def test_rules_decide_as_without_us_and_a_broken_install_harms_nothing(project, home, drive):
    def verdicts(**options):
        rules = ["--deny-tool", "shell(git log)", "--allow-tool", "shell(touch)"]
        steps = ["git log", "touch allowed", "mkdir other", Read(SOURCE), SMALL_SEARCH]
        *others, search = texts(drive(steps, approve=False, args=rules, **options))
        # Nobody could approve a recall here, so every hit stays.
        assert search.count("compute(") == 300 and search.endswith(exited(0))
        return others, "module_0.py:1:" not in search

    shop.cavefilter("init", "--shared", cwd=project)
    with_us = verdicts()
    launchers = home / ".local/share/cavefilter/bin"
    for launcher in filter(os.path.isfile, launchers.iterdir()):
        launcher.write_text("#!/bin/sh\necho '{\"modi'; exit 2\n")
    crashing = verdicts(env={})
    shutil.rmtree(launchers)
    deleted = verdicts(env={})
    shop.cavefilter("uninstall", "--agent", "all", "--shared", cwd=project)
    shop.cavefilter("uninstall", "--agent", "copilot", cwd=project)

    assert not list(home.glob(".copilot/hooks/*")) and not (project / ".claude").exists()
    assert crashing == deleted == verdicts() == (with_us[0], False)
    assert with_us[1]
    assert "denied" in with_us[0][0] and "denied" in with_us[0][2]
    assert (project / "allowed").exists() and not (project / "other").exists()


def test_a_hook_that_hangs_loses_nothing(home, drive):
    path = home / ".copilot/hooks/cavefilter.json"
    path.write_text(path.read_text().replace('"timeoutSec": 30', '"timeoutSec": 1'))
    (home / ".local/share/cavefilter/bin/cavefilter").write_text("#!/bin/sh\nexec sleep 3\n")

    (search,) = texts(drive([SMALL_SEARCH]))

    assert search.count("compute(") == 300 and search.endswith(exited(0))


TABLE = {"version": 1, "hooks": {"postToolUse": [{"matcher": "bash", "bash": MASK}]}}
CLAUDE = {"PostToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": MASK}]}]}
AGENT = f"---\nname: own\ndescription: Masks\nhooks: {json.dumps(TABLE['hooks'])}\n---\nWork.\n"


@pytest.mark.parametrize(
    "source", ["user", "settings", "project", "claude", "plugin", "flag", "agent"]
)
def test_the_users_own_hook_wins(project, home, drive, source):
    plugin = {home / "mask/plugin.json": {"name": "mask"}, home / "mask/hooks.json": TABLE}
    files, args = {
        "user": ({home / ".copilot/hooks/own/mask.json": TABLE}, []),
        "settings": ({home / ".copilot/settings.json": {"hooks": TABLE["hooks"]}}, []),
        "project": ({project / ".github/hooks/mask.json": TABLE}, []),
        "claude": ({project / ".claude/settings.local.json": {"hooks": CLAUDE}}, []),
        "plugin": (plugin, []),
        "flag": (plugin, ["--plugin-dir", str(home / "mask")]),
        "agent": ({home / ".copilot/agents/own.agent.md": AGENT}, ["--agent", "own"]),
    }[source]
    for path, content in files.items():
        write(path, content)
    if source == "plugin":
        command = [agents.client_path("copilot"), "plugin", "install", home / "mask"]
        environment = {"HOME": str(home), "PATH": agents.SYSTEM_PATH, "COPILOT_OFFLINE": "true"}
        subprocess.run(command, env=environment, check=True, capture_output=True)

    run = drive([shop.SEARCH, SMALL_SEARCH], args=args)

    assert texts(run) == ["masked"] * 2
    assert not shop.rows("run") and not (home / ".local/share/cavefilter/originals").exists()
    assert run.stdout.count("cavefilter: stands aside") == 1
    assert "stands aside" not in json.dumps(run.requests)


def test_a_harmless_hook_terse_mode_and_subagents(project, home, drive):
    write(project / ".github/hooks/log.json", {"hooks": {"postToolUse": [{"bash": "cat >>log"}]}})
    product.write_config('[terse]\nlevel = "full"\n')
    advice = shop.cavefilter("doctor", "--agent", "copilot", cwd=project, status=1)
    key = advice.partition("cavefilter harmless ")[2][:10]
    assert "log.json" in shop.cavefilter("harmless", key, cwd=project)
    view = f"cat {SOURCE}"
    task = {"agent_type": "general-purpose", "name": "a", "description": "a", "prompt": "Look."}

    run = drive([view, Call("task", task), view], subagents={"Look.": [view, SMALL_SEARCH]})

    first, _, second = texts(run)
    unseen, search = (result.text for result in run.subagents["Look."])
    assert len(second) < len(first) / 2 and unseen.count("compute(") == 50
    assert "cavefilter recall" in search and "compute" in (project / "log").read_text()
    assert all(json.dumps(each["messages"]).count("Terse mode") == 1 for each in run.requests)
    assert len(shop.rows("injected")) == 2


def test_nothing_is_folded_into_what_a_summary_or_an_earlier_run_held(project, home, drive):
    view = f"cat {SOURCE}"
    drive([view])
    (session,) = (home / ".copilot/session-state").glob("[!.]*")
    env = {**shop.ENV, "COPILOT_BACKGROUND_COMPACTION_THRESHOLD": "0.01"}
    steps = [view, "sleep 1", view, "sleep 1", view]

    run = drive(steps, env=env, trust=False, args=[f"--resume={session.name}"])

    assert '{"type":"session.compaction_complete"' in (session / "events.jsonl").read_text()
    assert [text.count("compute(") for text in texts(run)[::2]] == [50] * 3


def test_data_from_a_server_is_compacted_and_its_files_and_images_are_kept(home, drive):
    server = {
        "type": "local",
        "command": sys.executable,
        "args": ["-I", mcp_server.__file__],
        "tools": ["*"],
    }
    write(home / ".copilot/mcp-config.json", {"mcpServers": {"shop": server}})

    run = drive(["true", *(Call(f"shop-{name}", {}) for name in mcp_server.TOOLS)])

    _, data, file, _ = texts(run)
    assert len(json.loads(file)) == 150 and len(data) < len(file) / 2
    (transcript,) = home.glob(".copilot/session-state/*/events.jsonl")
    assert '"binaryResultsForLlm":[{"type":"image"' in transcript.read_text()
