"""`cavefilter wrap -- codex`, with the real client, its default model and its sandbox."""

import base64
import json
import os
import re
import subprocess
import time
from shlex import quote

import pytest

from cavefilter.agents.codex import wrapping
from cavefilter.base import places
from cavefilter.store.history import History
from tests.proxy import company
from tests.proxy.scripted import Api
from tests.support import agents, product
from tests.support.responses import Responses, function, printing, script

pytestmark = pytest.mark.agents

TESTS = """
import pytest

@pytest.mark.parametrize("n", range(300))
def test_total(n):
    assert n != 217, "the total is off by 3 cents"
"""
PYTEST = f"{product.QUOTED_PYTHON} -B -m pytest -v --capture=sys -p no:cacheprovider"
SEARCH = "grep -rn lookup src | sort"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "test_shop.py").write_text(TESTS)
    (tmp_path / "src").mkdir()
    for f in range(60):
        lines = (f'value_{f}_{h} = lookup("é\\n", {f * 9 + h})\n' for h in range(9))
        (tmp_path / "src" / f"module_{f}.py").write_text("".join(lines), "utf-8")
    return tmp_path


def configure(home, api, login=False, has_base_url=True):
    """Every address that the client knows is the scripted API's."""
    folder = home / ".codex"
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text(
        f'openai_base_url = "{api.url}/v1"\n' * has_base_url
        + f'chatgpt_base_url = "{api.url}/backend-api/"\n'
        + "analytics.enabled = false\nfeatures = {plugins = false, apps = false}\n"
    )
    auth = {"OPENAI_API_KEY": "dummy"}
    if login:
        account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "acct"}
        claims = {"exp": 4_000_000_000, "https://api.openai.com/auth": account}
        token = (
            f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
        )
        tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy"}
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        auth = {"tokens": {**tokens, "account_id": "acct"}, "last_refresh": now}
    (folder / "auth.json").write_text(json.dumps(auth))


def wrap(home, project, *args):
    path = f"{product.CAVEFILTER.rpartition('/')[0]}:{agents.SYSTEM_PATH}"
    env = {
        "HOME": str(home),
        "PATH": path,
        "LANG": "C.UTF-8",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    argv = [product.CAVEFILTER, "wrap", "--", agents.client_path("codex"), *args]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 200}
    return subprocess.run(argv, cwd=project, env=env, **options)


def printed(output):
    return json.loads(output.partition("Output:\n\n")[2])


def recall(outputs):
    command = re.findall(r"\[shortened; full output: (.+?)\]", outputs[-1])[0]
    return script(f"text((await tools.exec_command({{cmd: {json.dumps(command)}}})).output)")


@pytest.mark.parametrize("login", [False, True], ids=["key-socket", "login-zstd"])
def test_scripts_come_back_compact_and_history_holds(home, project, login):
    steps = [script(printing(command)) for command in (PYTEST, "cat src/*.py", SEARCH)]
    with Responses([*steps, recall]) as api:
        configure(home, api, login)
        api.refusal = {"status": 426} if login else None
        settings = (home / ".codex" / "config.toml").read_bytes()
        done = wrap(home, project, "exec", "--skip-git-repo-check", "Go.")
        assert done.returncode == 0, done.stderr
        api.steps = [script(printing(f"{SEARCH}; {SEARCH} -r; exit 2"))]
        done = wrap(home, project, "exec", "--skip-git-repo-check", "resume", "--last", "More.")
        assert done.returncode == 0, done.stderr
    assert "sandbox: read-only" in done.stderr
    assert "without earlier decisions" not in done.stderr
    assert (home / ".codex" / "config.toml").read_bytes() == settings
    assert [transport for transport, _ in api.prompts] == ["http" if login else "socket"] * 7
    assert api.rewritten() == []
    sealed = [
        item["encrypted_content"] for item in api.prompts[-1][1] if item["type"] == "reasoning"
    ]
    assert len(sealed) == 6

    failing, source, found, recalled, cut_by_codex = api.outputs
    raw = subprocess.check_output(SEARCH, shell=True, cwd=project, env={"LANG": "C.UTF-8"}).decode()
    assert (printed(failing)["exit_code"], len(failing) < 2500) == (1, True)
    for fact in ("test_total[217]", "off by 3 cents", "test_shop.py:6", "1 failed, 299 passed"):
        assert fact in printed(failing)["output"]
    files = sorted(project.glob("src/*.py"))
    assert printed(source)["output"] == "".join(file.read_text("utf-8") for file in files)
    assert len(found) < len(raw) / 2
    assert all(file.name in printed(found)["output"] for file in files)
    assert (
        f"[shortened; full output: {quote(os.path.dirname(product.CAVEFILTER))}/cavefilter recall "
        in found
    )
    assert recalled.endswith(raw)
    assert re.search(r"(?s)Warning: truncated.*\"exit_code\":2.*tokens truncated…", cut_by_codex)
    assert len(cut_by_codex) < 25_000

    usage = [row for row in History(places.data_dir()).rows() if row["kind"] == "usage"]
    expected = {"agent": "codex", "input_tokens": 70, "cache_read_input_tokens": 33}
    assert len(usage) >= 7
    assert expected.items() <= usage[-1].items()


def test_direct_tools_and_a_provider_from_a_profile(home, project):
    def poll(outputs):
        number = int(re.search(r"session ID (\d+)", outputs[-1])[1])
        return function("write_stdin", session_id=number, yield_time_ms=30_000)

    late = function("exec_command", cmd=f"sleep 3; {SEARCH}", yield_time_ms=250)
    with Responses([function("exec_command", cmd=PYTEST, yield_time_ms=30_000), late, poll]) as api:
        configure(home, api)
        (home / ".codex" / "work.config.toml").write_text(
            f'model_provider = "own"\n[model_providers.own]\nname = "Own"\nbase_url = "{api.url}"\n'
        )
        args = ["-p", "work", "-c", "model=gpt-5.5", "--skip-git-repo-check", "Go."]
        done = wrap(home, project, "exec", *args)
    assert "provider: own" in done.stderr
    failing, _, found = api.outputs
    assert re.search(r"(?s)exited with code 1\n.*off by 3 cents.*recall", failing)
    assert "cavefilter recall" in found
    assert api.rewritten() == []


def test_a_provider_from_the_command_line(home, project):
    before = [product.CAVEFILTER, "wrap", "--"]
    run = agents.drive("codex", project, [SEARCH], home=home, before=before)
    assert "cavefilter recall" in run.results[0].text, run.stderr


@pytest.mark.parametrize(("model", "door"), [(None, "proxy"), ("gpt-5.5", "hook")])
def test_beside_our_hooks_each_result_is_compacted_once(home, project, model, door):
    assert product.run("init", "--agent", "codex", cwd=project).returncode == 0
    before = [product.CAVEFILTER, "wrap", "--"]

    run = agents.drive("codex", project, [SEARCH, PYTEST], home=home, before=before, model=model)

    assert [result.text.count("cavefilter recall") for result in run.results] == [1, 1]
    assert "off by 3 cents" in run.results[1].text
    rows = [row for row in History(places.data_dir()).rows() if row.get("filters")]
    assert [row["door"] for row in rows] == [door] * 2
    assert "a hook can change nothing" not in run.stderr


def test_a_workspace_keeps_its_server_and_its_region_is_not_dropped_unasked(
    home, project, monkeypatch
):
    with Responses() as api:
        configure(home, api, login=True, has_base_url=False)
        origin = api.url.replace("http:", "https:")
        account = {"id": "acct", "workspace_backend_origin": origin}
        api.pages["/backend-api/wham/accounts/check"] = {"accounts": [account]}
        account["account_routing_override"] = "NO_CONSTRAINT"
        launch = wrapping.launch([str(agents.client_path("codex"))], has_upstream=False)
        assert (launch.login_upstream, launch.loss) == (f"{origin}/backend-api/codex", "")
        account["account_routing_override"] = "us"
        done = wrap(home, project, "--version")
    assert (done.returncode, done.stdout) == (1, "")
    assert "bound to a region (us)" in done.stderr


@pytest.mark.needs("openssl")
def test_behind_a_companys_proxy_that_the_env_file_names(home, project):
    with Api() as api:
        api.respond = lambda handler, received: handler.answer(400, {"error": {"message": "far"}})
        with company.network(project, api) as corp:
            configure(home, corp)
            names = "HTTPS_PROXY", "export HTTP_PROXY"
            lines = "".join(f'{name}="{corp.proxy.url}" # work\n' for name in names)
            (home / ".codex/.env").write_text(f"{lines}SSL_CERT_FILE={corp.authority}\n")
            done = wrap(home, project, "exec", "--skip-git-repo-check", "Go.")
    assert "no request came through" not in done.stderr
    assert "/v1/responses" in {got.path for got in api.received}
    assert corp.proxy.received == []
    (home / ".codex/.env").write_text(f"{lines}NO_PROXY=corp\n")
    assert "Add 127.0.0.1 to NO_PROXY" in wrap(home, project, "exec", "Go.").stderr


def test_no_text_outlives_an_ephemeral_conversation(home, project):
    with Responses([script(printing(SEARCH)), recall]) as api:
        configure(home, api)
        done = wrap(home, project, "exec", "--skip-git-repo-check", "--ephemeral", "Go.")
    found, recalled = api.outputs
    assert (done.returncode, recalled.count("lookup(") > found.count("lookup(")) == (0, True)
    stored = [path for path in (home / ".local").rglob("*") if path.is_file()]
    assert not [path for path in stored if b"lookup(" in path.read_bytes()]
