"""`proxy` and `wrap`, as installed."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from cavefilter.model.exchange import loopback_exemption
from tests.proxy.scripted import hits, proxy_process, request, results, search
from tests.support import product
from tests.support.conversation import recall_id

pytestmark = pytest.mark.posix("wraps POSIX programs, and sends signals")

CLIENT = """
import os, sys, urllib.request
url = os.environ["ANTHROPIC_BASE_URL"]
urllib.request.urlopen(url + "/v1/messages", sys.stdin.buffer.read()).read()
print(url, os.environ["ENABLE_TOOL_SEARCH"], *sys.argv[1:])
sys.exit(7)
"""


def wrapped(script):
    return [product.CAVEFILTER, "wrap", "--", sys.executable, "-c", script]


@contextmanager
def running(argv, **options):
    """A process group leader with default signals. A failing test does not wait for it."""

    def default_signals():
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(argv, preexec_fn=default_signals, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)


def test_wrap_serves_its_child_and_then_stops(api):
    body = json.dumps(request(search(1))).encode()
    done = product.run(*wrapped(CLIENT)[1:], "--help", "--", stdin=body)
    url, *rest = done.stdout.decode().split()
    assert (done.returncode, rest) == (7, ["true", "--help", "--"])
    assert b"Resume through the proxy" in done.stderr
    assert results(api.received[0].json) != [hits()]
    with socket.create_server(("127.0.0.1", int(url.rpartition(":")[2]))):
        assert url != api.url


def test_wrap_says_when_the_client_went_past_it():
    assert b"no request came through" in product.run("wrap", "true").stderr


@pytest.mark.parametrize(
    ("managed", "flags", "runs"),
    [
        ('{"permissions": {"deny": ["Bash(make:*)"]}}', [], False),
        ('{"permissions": {"de', [], False),
        ('{"permissions": {"deny": ["Bash(make:*)"]}}', ["--without-managed-settings"], True),
        ("{}", [], True),
    ],
)
def test_wrap_does_not_drop_server_managed_settings_unasked(tmp_path, managed, flags, runs):
    (tmp_path / "remote-settings.json").write_text(managed)
    done = product.run("wrap", *flags, "echo", "ran", env={"CLAUDE_CONFIG_DIR": str(tmp_path)})
    assert (done.returncode, done.stdout) == ((0, b"ran\n") if runs else (1, b""))
    assert (b"pass --without-managed-settings" in done.stderr) is not runs


def test_wrap_reports_a_missing_program():
    done = product.run("wrap", "--", "no-such-client")
    assert done.returncode == 127
    assert b"no-such-client: command not found" in done.stderr


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_wrap_passes_signals_on_and_ends_as_the_child_did(name):
    number = getattr(signal, name)
    script = f"import signal as s; s.signal({number:d}, s.SIG_DFL); print(flush=True); s.pause()"
    with running(wrapped(script), stdout=subprocess.PIPE, start_new_session=True) as wrap:
        wrap.stdout.readline()
        wrap.send_signal(number)
        assert wrap.wait(30) == -number


def test_the_child_has_the_terminal_and_the_proxy_outlives_ctrl_c(api):
    script = """
import os, signal, urllib.request
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp(), flush=True)
signal.sigwait([signal.SIGINT])
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"]).read()
print("again", bool(signal.sigpending()), flush=True)
"""
    ours, theirs = os.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    argv = [sys.executable, "-c", login, *wrapped(script)]
    with running(argv, stdin=theirs) as wrap, open(ours, "rb") as screen:
        os.close(theirs)
        assert b"True" in next(line for line in screen if b"ready" in line)
        os.write(ours, b"\x03")
        assert b"False" in next(line for line in screen if b"again" in line)
        assert (wrap.wait(30), len(api.received)) == (0, 1)


def test_wrap_stops_and_goes_on_with_a_child_that_suspends_itself():
    ours, theirs = os.openpty()
    argv = wrapped("import signal; signal.raise_signal(signal.SIGSTOP); raise SystemExit(3)")
    with running(argv, stdin=theirs, process_group=0) as wrap:
        assert os.WIFSTOPPED(os.waitpid(wrap.pid, os.WUNTRACED)[1])
        wrap.send_signal(signal.SIGCONT)
        assert wrap.wait(30) == 3
    os.close(ours)
    os.close(theirs)


def test_the_childs_own_settings_hold_and_no_http_proxy_gets_between():
    given = {"ENABLE_TOOL_SEARCH": "false", "HTTP_PROXY": "http://proxy", "no_proxy": "intranet"}
    exempt = dict.fromkeys(("NO_PROXY", "no_proxy"), "intranet,127.0.0.1")
    assert loopback_exemption(given) == exempt
    assert product.run("wrap", "printenv", "ENABLE_TOOL_SEARCH", env=given).stdout == b"false\n"


@pytest.mark.parametrize(
    ("flags", "variable", "path"),
    [
        ([], "ANTHROPIC_BASE_URL", "/v1/messages"),
        (["--api=responses"], "OPENAI_BASE_URL", "/responses"),
    ],
)
def test_the_upstream_is_the_flag_and_then_the_variable(api, flags, variable, path):
    script = f"import os, urllib.request as r; r.urlopen(os.environ['{variable}'] + '{path}')"
    for more in (["--upstream", f"{api.url}/flag/"], []):
        env = {variable: f"{api.url}/variable"}
        product.run("wrap", *flags, *more, sys.executable, "-c", script, env=env)
    assert [got.path for got in api.received] == [f"/flag{path}", f"/variable{path}"]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("secret", "must be an http"),
        ("http://127.0.0.1:secret", "malformed"),
        ("http://me:secret@127.0.0.1:{port}", "must not hold a user name"),
        ("http://localhost:{port}/secret", "own address"),
    ],
)
def test_a_bad_upstream_is_named_but_not_repeated(api, url, message):
    port = str(api.server_port)
    done = product.run("proxy", "--port", port, "--upstream", url.format(port=port))
    assert done.returncode == 2
    assert message.encode() in done.stderr
    assert b"secret" not in done.stderr


def test_the_line_to_export_keeps_a_client_from_the_http_proxy(api):
    env = {**os.environ, "HTTPS_PROXY": "http://proxy.invalid", "NO_PROXY": "*.corp"}
    with proxy_process(api.url, env=env) as proxy:
        script = proxy.stdout.readline() + "echo $ANTHROPIC_BASE_URL $NO_PROXY $no_proxy"
    shown = subprocess.check_output(["sh", "-c", script], text=True).split()
    assert shown == [proxy.url, "*.corp,127.0.0.1", "*.corp,127.0.0.1"]


def test_a_port_in_use_is_reported_and_sigterm_is_a_clean_stop(api):
    with proxy_process(api.url) as proxy:
        done = product.run("proxy", "--port", str(proxy.port))
    assert (done.returncode, proxy.returncode) == (1, 0)
    assert f"cannot listen on port {proxy.port}: Address already in use".encode() in done.stderr


@pytest.mark.parametrize("args", [["proxy"], ["wrap", "true"], ["--help"]])
def test_without_the_extra_help_works_and_use_says_what_to_install(args):
    script = "import sys; sys.modules['aiohttp'] = None; from cavefilter.cli import cli; cli()"
    done = subprocess.run([sys.executable, "-c", script, *args], capture_output=True, text=True)
    if args == ["--help"]:
        assert "API proxy" in done.stdout
    else:
        assert done.returncode == 1
        assert "pip install 'cavefilter[proxy]'" in done.stderr


@pytest.mark.parametrize("ending", ["", "import signal; os.kill(os.getppid(), signal.SIGKILL)"])
def test_no_text_outlives_a_client_that_keeps_no_record(api, home, ending):
    script = f"""
import os, subprocess, sys, urllib.request
body = sys.stdin.buffer.read()
for _ in range(2):
    answer = urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body).read()
subprocess.run([sys.argv[1], "recall", answer.decode()])
{ending}
"""

    def answer_with_the_id(handler, received):
        handler.answer(200, recall_id(results(received.json)[0]).encode())

    api.respond = answer_with_the_id
    body = json.dumps(request(search(1))).encode()
    flags = [product.CAVEFILTER, "--no-session-persistence"]
    done = product.run(*wrapped(script)[1:], *flags, stdin=body)
    assert done.stdout.decode() == hits()
    assert api.received[0].body == api.received[1].body != body
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if b"lookup(" in path.read_bytes()] == []
    assert any(path.parent.name == "sealed" for path in files) == bool(ending)
