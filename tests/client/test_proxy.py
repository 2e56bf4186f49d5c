"""The real client through the installed proxy, against an API that checks the history."""

import os
import shlex
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from cavefilter.agents.claude_code.line_numbers import sparse
from cavefilter.base import places
from cavefilter.store.history import History
from tests.proxy import company
from tests.proxy.scripted import Api, AppendOnly, proxy_process, results
from tests.support import client, product
from tests.support.client import Call, bash, drive

ENVIRONMENT = {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}
FAILING = "true && pytest -v -p no:cacheprovider $(echo test_orders.py)"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / "src").mkdir(parents=True)
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_orders.py").write_text(
        'import pytest\n\n\n@pytest.mark.parametrize("n", range(80))\n'
        'def test_order(n):\n    assert n != 41, "charged twice"\n'
    )
    for number in range(40):
        lines = (f"value_{number}_{n} = lookup(table, {n})\n" for n in range(12))
        (folder / "src" / f"module_{number}.py").write_text("".join(lines))
    return folder


@pytest.fixture
def api():
    with Api() as server:
        server.respond = AppendOnly(None)
        yield server


def serve(monkeypatch, api, url):
    """Have the driver's model answer from `api`, and send the client to `url`."""

    @contextmanager
    def serving(model):
        api.respond.reply = model.reply
        yield url

    monkeypatch.setattr(client, "serve", serving)


@pytest.fixture
def wrap(api, monkeypatch, tmp_path, project, home):
    """Drives `cavefilter wrap FLAGS -- claude`, with the scripted API as ANTHROPIC_BASE_URL."""
    serve(monkeypatch, api, api.url)
    real, script = str(client.client_path()), tmp_path / "wrapped"
    monkeypatch.setattr(client, "client_path", lambda: script)

    def run(calls, *flags, **options):
        words = shlex.join([product.CAVEFILTER, "wrap", *flags, "--", real])
        script.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        script.chmod(0o755)
        done = drive(project, calls, home=home, env=ENVIRONMENT, approve=True, **options)
        assert (done.returncode, api.respond.rejected) == (0, 0), done.stderr
        return done

    return run


def runs():
    rows = History(places.data_dir()).rows()
    return [(row["door"], row["name"]) for row in rows if row["kind"] == "run"]


def assert_compact_failure(result):
    assert result.is_error
    assert result.text.startswith("Exit code 1\n")
    assert len(result.text) < 1200
    for fact in ("test_order[41]", "charged twice", "1 failed, 79 passed"):
        assert fact in result.text


def test_thirty_turns_with_the_proxy_killed_in_the_middle(api, monkeypatch, project, home):
    gate = project / "gate"
    os.mkfifo(gate)
    searches = [bash(f"grep -rn -e lookup -e other{n} src") for n in range(27)]
    calls = [bash(FAILING), *searches[:13], bash("cat gate"), *searches[13:], bash(FAILING)]
    with ExitStack() as stack:
        first = stack.enter_context(proxy_process(api.url))

        def restart():
            with gate.open("w") as waiting_command:
                first.kill()
                first.wait()
                product.write_config("[budgets]\nsearch = 300\n")
                stack.enter_context(proxy_process(api.url, port=first.port))
                waiting_command.write("restarted")

        threading.Thread(target=restart, daemon=True).start()
        serve(monkeypatch, api, first.url)
        run = drive(project, calls, home=home, env=ENVIRONMENT, approve=True, timeout=300)

    assert (run.returncode, api.respond.rejected, first.returncode) == (0, 0, -9)
    shown = [result.text for result in run.results]
    assert results(run.requests[-1]) == shown
    assert (len(shown), shown[14]) == (30, "restarted")
    assert all("cavefilter recall " in text for text in shown[1:14] + shown[15:29])
    assert len(shown[28]) < len(shown[1]) / 2
    assert_compact_failure(run.results[0])
    assert_compact_failure(run.results[-1])
    assert {row["project"] for row in History(places.data_dir()).rows()} == {str(project)}


def test_wrap_keeps_tool_search_and_a_conversation_resumes_through_it(wrap, project):
    read = Call("Read", {"file_path": str(project / "src" / "module_1.py")})
    first = wrap([bash("grep -rn lookup src"), read], "--sparse-line-numbers")
    assert "ToolSearch" in [tool["name"] for tool in first.requests[0]["tools"]]
    assert "\nvalue_1_8 = lookup(table, 8)\n10\tvalue_1_9" in first.results[1].text

    marker = first.results[0].text.rpartition("[shortened; full output: ")[2].rstrip("]")
    resumed = wrap([bash(marker)], args=["--continue"], prompt="Go on.")
    assert results(resumed.requests[-1])[:2] == [result.text for result in first.results]
    assert resumed.results[0].text.count("lookup") == 40 * 12


@pytest.mark.parametrize(("model", "is_thinned"), [("sonnet", True), ("haiku", False)])
def test_beside_the_mod_each_result_is_handled_once(wrap, project, model, is_thinned):
    assert product.run("init", cwd=project).returncode == 0
    lines = [f"value_{n} = {n}" if n % 7 else f"{n}\tlooks numbered" for n in range(1, 301)]
    (project / "long.py").write_text("\n".join(lines))
    read = Call("Read", {"file_path": str(project / "long.py")})
    calls = [bash("grep -rn value_1_ src"), bash(FAILING), read]
    run = wrap(calls, "--sparse-line-numbers", args=["--model", model])
    assert runs() == [("mod", "grep"), ("mod", "pytest"), ("mod", "Read")]
    assert_compact_failure(run.results[1])
    numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1))
    assert run.results[2].text.startswith(sparse(numbered) if is_thinned else numbered)


def test_nothing_is_cut_in_plan_mode(wrap):
    (result,) = wrap([bash("grep -rn lookup src")], permission_mode="plan").results
    assert result.text.count("lookup") == 40 * 12
    assert runs() == [("proxy", "grep")]


@pytest.mark.needs("openssl")
@pytest.mark.parametrize("exempt", [(), ("NO_PROXY",), ("NO_PROXY", "no_proxy")], ids=str)
def test_behind_a_companys_proxy_that_the_settings_name(wrap, api, tmp_path, exempt):
    with company.network(tmp_path, api, wants_certificate=True) as corp:
        variables = {"HTTPS_PROXY": corp.proxy.url, "NODE_EXTRA_CA_CERTS": corp.authority}
        variables |= corp.identity | dict.fromkeys(exempt, "wiki.invalid .corp.invalid")
        run = wrap([bash(FAILING)], "--upstream", corp.url, settings={"env": variables})
    assert_compact_failure(run.results[0])
    assert (corp.proxy.received, set(corp.proxy.tunnels)) == ([], {f"{company.HOST}:443"})


def test_no_text_outlives_a_conversation_without_persistence(wrap, home):
    run = wrap([bash("grep -rn lookup src"), bash(FAILING)], args=["--no-session-persistence"])
    assert "cavefilter recall " in run.results[0].text
    stored = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not [text for text in stored if b"lookup(" in text or b"charged twice" in text]
