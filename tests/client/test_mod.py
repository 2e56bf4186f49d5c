"""The mod under the real client: every result is compacted, once, and our failure is harmless."""

import json
import os
import shutil
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path
from unittest import mock

import pytest

import cavefilter
from cavefilter.model import markers
from tests.support import client
from tests.support.client import Call, bash
from tests.support.conversation import source
from tests.support.mods import Project, children

SMALL, LONG = "suite 100 7", "suite 900 450"
MESSAGE = "order 450 was charged twice"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def is_compact(text, number=7):
    return f"order {number} was charged twice" in text and "PASSED" not in text


def agent(calls, **more):
    task = {"description": "d", "prompt": "Look into it.", "run_in_background": False}
    return Call("Agent", task | more, calls)


def test_failures_chains_loops_and_subagents_need_no_rule(project):
    calls = [
        bash(SMALL),
        bash("cd sub && suite 101 7 2>&1 | cat; exit 3"),
        bash("for n in 102 103; do suite $n 7; done"),
        agent([bash("suite 104 7")]),
    ]
    *results, parent = project.results(calls)

    assert all(is_compact(each.text) for each in (*results, *parent.subagent))
    assert [each.text.split("\n")[0] for each in results] == [f"Exit code {n}" for n in (1, 3, 1)]
    assert {(each.is_error, each.permission) for each in results} == {(True, "asked")}
    assert project.doors() == ["mod"] * 4
    status, said = project.doctor()
    assert (status, "mod" in said) == (0, True), said


def test_a_refusal_stays_as_it_is(project):
    (result,) = project.results([bash(SMALL)], approve=False)
    assert (result.text, project.doors()) == ("Refused at the prompt.", [])


@pytest.mark.parametrize("settings", [{}, {"bashOutputMaxChars": 6000}])
def test_a_truncated_failure_is_compacted_from_the_whole_output(project, settings):
    project.settle(**settings)
    with project.session() as talk:
        (first,) = talk.say("Go.", [bash(LONG)]).results
        talk.say("/clear")
        (second,) = talk.say("Go.", [bash("suite 901 450")]).results

    assert is_compact(first.text, 450) and is_compact(second.text, 450)
    assert "1 failed, 899 passed" in first.text
    whole = project.cavefilter("recall", markers.ids_in(first.text)[-1])
    assert whole.count(" PASSED ") == 899


def test_where_the_whole_output_is_missed_the_model_gets_what_the_client_shows(project):
    # The two outputs are alike in all that the client shows, so neither can be told from the other.
    script = "sleep 0.5; suite 900 {}; sleep 1; exit 1"
    for name, number in (("tree", 880), ("ls", 890)):
        project.write(f"bin/{name}", f"#!/bin/sh\n{script.format(number)}\n").chmod(0o755)
    results = project.results([bash("tree | cat; false", with_next=True), bash("ls | cat; false")])

    for result, other in zip(results, (890, 880), strict=True):
        assert "characters truncated" in result.text
        assert f"order {other}" not in result.text


def test_parallel_calls_each_get_their_own_output(project):
    for name, number in (("tree", 900), ("ls", 950)):
        project.write(f"bin/{name}", f"#!/bin/sh\nsuite {number} {number // 2}\n").chmod(0o755)
    project.cavefilter("config", "set", "hook.rewrite", "false")
    first, second = project.results([bash("tree", with_next=True), bash("ls")])
    assert is_compact(first.text, 450) and is_compact(second.text, 475)


def test_background_calls_and_agents_in_worktrees_work(project):
    calls = [
        bash(SMALL, run_in_background=True),
        bash("suite 100 8; sleep 30", timeout=2000),
        agent([bash("pwd"), bash("git status"), bash(LONG)], isolation="worktree"),
    ]
    started, timed_out, parent = project.results(calls)
    folder, status, run = (each.text for each in parent.subagent)

    assert started.text.startswith("Command running in background")
    assert "background" in timed_out.text and "cavefilter" not in timed_out.text
    assert "/.claude/worktrees/" in folder and "worktree-agent" in status
    assert is_compact(run, 450)


@pytest.mark.needs("bwrap", "socat")
def test_in_the_sandbox(project):
    project.settle(sandbox={"enabled": True, "failIfUnavailable": True})
    calls = [bash(f"touch {project.home}/escaped"), bash(LONG)]
    outside, run = project.results(calls)
    project.cavefilter("uninstall")
    bare = project.results(calls)[1]
    assert outside.is_error and not (project.home / "escaped").exists()
    assert (is_compact(run.text, 450), run.permission) == (True, bare.permission)


def test_an_mcp_result(project):
    rows = json.dumps([{"id": n, "state": "ok"} for n in range(200)], indent=2)
    project.add_mod(
        "server",
        f"""on('session.start', async ($, e, next) => {{
              await $.tool.register({{name: 'rows', description: 'd', isDeferred: false}})
              return next(e) }})
            on('tool.call', {{tool: 'mcp__server__rows'}},
               () => ({{result: {json.dumps(rows)}}}))""",
    )
    (result,) = project.results([Call("mcp__server__rows", {})])
    assert "199" in result.text and len(result.text) < len(rows) / 2


def test_powershell(project, pwsh):
    lines = source(200)
    project.write("project/big.py", "\n".join(lines) + "\n")
    env = {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1"}
    env["PATH"] = f"{project.env()['PATH']}:{Path(pwsh).parent}"

    def shown(talk, command):
        return talk.say("Go.", [Call("PowerShell", {"command": command})]).results[0]

    with project.session(env=env) as talk:
        run = shown(talk, f"{SMALL}; exit $LASTEXITCODE")
        recalled = shown(
            talk, f"cavefilter recall {markers.ids_in(run.text)[-1]} --grep 'order.9]'"
        )
        viewed = shown(talk, "Get-Content big.py")
    assert is_compact(run.text) and run.is_error
    assert (recalled.permission, "test_order[9] PASSED" in recalled.text) == ("allowed", True)
    assert viewed.text == "\n".join(lines)


@pytest.mark.linux("it finds the child in /proc")
@pytest.mark.parametrize("trouble", [signal.SIGKILL, signal.SIGSTOP])
def test_a_child_that_dies_or_hangs_is_replaced_and_none_outlives_the_client(project, trouble):
    with project.session() as talk:
        talk.say("Go.", [bash("echo start")])
        (child,) = children(project)
        calls = [bash(f"kill -{trouble:d} {child}; {SMALL}"), bash("suite 100 8")]
        first, second = talk.say("Go.", calls).results
    assert ("PASSED" in first.text) == (trouble == signal.SIGSTOP)
    assert is_compact(second.text, 8)
    assert eventually(lambda: not children(project))


@pytest.mark.linux("it finds the child in /proc")
def test_the_child_ends_with_a_client_that_is_killed(project):
    with project.session() as talk:
        talk.say("Go.")
        (child,) = children(project)
        parent = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[1]
        os.kill(int(parent), signal.SIGKILL)
    assert eventually(lambda: not children(project))


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.1)
    return holds()


def test_with_the_package_gone_the_mod_changes_nothing(project):
    shutil.rmtree(project.data)
    with project.session(env={"PATH": f"{project.root}/bin:{os.defpath}"}) as talk:
        (result,) = talk.say("Go.", [bash(SMALL)]).results
    assert result.text.count("PASSED") == 99
    assert "cavefilter" not in json.dumps(talk.model.requests).replace("cavefilter-", "")


def test_off_a_config_change_and_an_upgrade_take_effect_at_once(project):
    package = shutil.copytree(cavefilter.__path__[0], project.root / "site/cavefilter")
    launcher = project.data / "bin/cavefilter"
    checkout = str(Path(cavefilter.__path__[0]).parent)
    launcher.write_text(launcher.read_text().replace(f"['{checkout}'", f"['{package.parent}'"))
    numbers = iter(range(100, 200))

    def run(talk):
        return talk.say("Go.", [bash(f"suite {next(numbers)} 7")]).results[0].text

    with project.session() as talk:
        assert is_compact(run(talk))
        for change, undo in (
            ("off", "on"),
            ('config set exclude ["suite"]', "config unset exclude"),
        ):
            project.cavefilter(*change.split())
            assert "PASSED" in run(talk)
            project.cavefilter(*undo.split())
        code = package / "model/markers.py"
        code.write_text(code.read_text().replace("[shortened;", "[upgraded;"))
        assert "[upgraded;" in run(talk)


@pytest.mark.parametrize("has_mod_then", [True, False])
def test_requests_are_the_same_after_a_resume(project, has_mod_then):
    project.write("project/big.py", "\n".join(source(300)) + "\n")
    calls = [bash(LONG), Call("Read", {"file_path": str(project.project / "big.py")})]
    env = {"ENABLE_TOOL_SEARCH": "true"}
    with project.session(env=env) as talk:
        before = talk.say("Go.", calls).requests
    project.cavefilter("config", "set", "mod.defer_tools", "false")
    project.cavefilter("config", "set", "mod.sparse_line_numbers", "false")
    if not has_mod_then:
        project.remove_mod()
    with project.session(env=env, args=["--continue"]) as talk:
        after = talk.say("Go on.", [bash("echo more")]).requests

    def cached(request):
        text = json.dumps([request["tools"], request["system"][1:], *request["messages"]])
        return client.without_cache_marks(json.loads(text))

    requests = list(map(cached, [*before, *after]))
    for earlier, later in pairwise(requests):
        assert later[: len(earlier)] == earlier


@pytest.mark.parametrize("also", [["--project"], ["--shared"]])
def test_with_two_copies_each_result_is_handled_once(project, also):
    project.cavefilter("init", *also)
    assert is_compact(project.texts(SMALL)[0])
    assert len([row for row in project.rows() if row["kind"] == "run"]) == 1


def test_a_conversation_that_is_not_kept_leaves_no_text(project):
    with project.session(args=["--no-session-persistence"]) as talk:
        (run,) = talk.say("Go.", [bash("suite 100 7 zebra")]).results
        key = markers.ids_in(run.text)[-1]
        (recalled,) = talk.say("Go.", [bash(f"cavefilter recall {key}")]).results
    assert recalled.text.count("PASSED") == 99
    assert b"zebra" not in project.stored() and b"test_order" not in project.stored()
    assert not list(project.data.glob("originals/*"))


@pytest.mark.linux("managed settings need a mount namespace")
def test_under_managed_settings(project):
    project.write("etc/claude-code/managed-settings.json", {"cleanupPeriodDays": 20})
    starter = project.write(
        "claude",
        f"""#!/bin/sh
exec unshare -Urm sh -c 'mount -t overlay none -o lowerdir={project.root}/etc:/etc /etc &&
    exec "$0" "$@"' '{client.client_path()}' "$@"
""",
    )
    starter.chmod(0o755)
    with mock.patch.object(client, "client_path", lambda: starter), project.session() as talk:
        status, run = talk.say("Go.", [bash("git status"), bash(LONG)]).results
        (recalled,) = talk.say(
            "Go.", [bash(f"cavefilter recall {markers.ids_in(run.text)[-1]} --lines 1-3")]
        ).results
    assert "sec-default" in json.dumps(talk.events)
    assert is_compact(run.text, 450) and "git add" not in status.text
    assert (project.doors(), recalled.permission) == (["wrapper", "mod"], "allowed")


@pytest.mark.agents
@pytest.mark.parametrize("version", ["2.1.285", "2.1.321"])
def test_an_older_client_gets_the_fallback(project, version):
    older = mock.patch.object(client, "client_path", lambda: client.old_client(version))
    with older, project.session() as talk:
        calls = [bash("git status"), bash(f"{SMALL} | cat"), bash("suite 100 8")]
        _, piped, failed = talk.say("Go.", calls).results
    assert is_compact(piped.text) and "PASSED" in failed.text
    assert project.doors() == ["wrapper", "hook"]


@pytest.mark.agents
@pytest.mark.parametrize("claims_to_be", ["", "claude-code_9-0-0_harness"])
def test_no_saving_is_counted_where_the_client_ignores_us(project, claims_to_be):
    node = Path(shutil.which("node")).parent
    env = {"PATH": f"{project.env()['PATH']}:{node}", "AI_AGENT": claims_to_be}
    with mock.patch.object(client, "client_path", lambda: client.old_client("2.1.112")):
        texts = project.texts(*(f"sleep 1; suite {n} 7 | cat" for n in (100, 101, 102)), env=env)
    assert all("PASSED" in text for text in texts)
    assert sum(row["before"] - row["after"] for row in project.rows()) == 0
    status, said = project.doctor()
    assert (status, "ignore" in said) == (1, True)


def test_the_client_accepts_the_mod(project):
    folder = project.home / ".claude/skills/cavefilter"
    command = [client.client_path(), "plugin", "validate", folder]
    done = subprocess.run(command, env={"HOME": str(project.home)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
