"""The proxy reaches its upstream as the client would, and the client reaches the proxy directly."""

import json
import sys

import pytest

from cavefilter.agents.claude_code import wrapping
from cavefilter.agents.claude_code.permissions import settings_files
from cavefilter.model.exchange import CannotWrap
from cavefilter.proxy.apis.anthropic import Messages
from cavefilter.proxy.upstream import choose
from tests.proxy import company
from tests.support import product

PROXY = "http://proxy.invalid:3128"
BOTH = {"HTTPS_PROXY": PROXY, "NO_PROXY": "corp", "no_proxy": "corp"}
CLIENT = """
import http.client, os
connection = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
connection.request("GET", "/v1/models")
print(connection.getresponse().read().decode())
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def save(folder, variables, name=".claude/settings.json"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps({"env": variables}), encoding="utf-8")


def via(url="https://api.corp.invalid", argv=("claude",)):
    return choose(Messages(), wrapping.launch(argv, False).network, url, 0).via


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"HTTP_PROXY": PROXY}, PROXY),
        ({"ALL_PROXY": PROXY}, PROXY),
        ({"HTTPS_PROXY": "proxy.invalid:3128", "HTTP_PROXY": "http://other.invalid"}, PROXY),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "localhost .corp.invalid"}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "a, *.corp.invalid"}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "a", "no_proxy": "API.corp.invalid:443"}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "a,*"}, None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "orp.invalid api.corp.invalid:80 ."}, PROXY),
    ],
)
def test_the_clients_variables_choose_the_way(home, variables, expected):
    save(home, variables)
    assert via() == expected


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "localhost", "[::1]", "10.1.2.3"])
def test_loopback_and_exempt_addresses_are_reached_directly(home, host):
    save(home, {"HTTPS_PROXY": PROXY, "NO_PROXY": "10.0.0.0/8"})
    assert via(f"http://{host}:9") is None


def test_settings_outrank_the_environment_and_the_flag_outranks_them(home, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://weakest.invalid")
    save(home, {"HTTPS_PROXY": "http://state.invalid"}, ".claude.json")
    assert via() == "http://state.invalid"
    save(home, {"HTTPS_PROXY": "http://user.invalid"})
    assert via() == "http://user.invalid"
    assert via(argv=["claude", "--settings", json.dumps({"env": {"HTTPS_PROXY": PROXY}})]) == PROXY


def test_an_untrusted_project_cannot_choose_who_sees_the_traffic(project):
    save(project, {"HTTPS_PROXY": PROXY, "NODE_EXTRA_CA_CERTS": "theirs.pem"})
    network = wrapping.launch(["claude"], False).network
    assert (network.proxies, "theirs.pem" in network.authorities) == ({}, False)
    assert via(argv=["claude", "-p", "Go."]) == PROXY  # the client asks for no trust either


def test_a_socks_proxy_is_not_bypassed_in_silence(home):
    save(home, {"HTTPS_PROXY": "socks5://proxy.invalid"})
    with pytest.raises(ValueError, match="only an http"):
        via()


@pytest.mark.parametrize("argv", [["./start.sh"], ["claude", "--settings", "{}"], ["claude"]])
def test_where_loopback_cannot_be_exempted_nothing_runs(home, project, monkeypatch, argv):
    save(home, BOTH)
    if argv == ["claude"]:
        monkeypatch.setattr(settings_files, "MANAGED_FOLDER", str(project))
        save(project, BOTH, "managed-settings.json")
    with pytest.raises(CannotWrap, match=r"Add 127\.0\.0\.1 to NO_PROXY in .*settings\.json"):
        wrapping.launch(argv, False)


@pytest.mark.needs("openssl")
@pytest.mark.parametrize(
    ("left_out", "expected"),
    [
        ("", b"{}"),
        ("NODE_EXTRA_CA_CERTS", b"certificate is not trusted"),
        ("CLAUDE_CODE_CLIENT_CERT", b"no answer from"),
        ("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", b"its passphrase is wrong"),
    ],
)
def test_private_authorities_and_client_certificates(api, home, project, left_out, expected):
    with company.network(project, api, wants_certificate=True) as corp:
        variables = {"HTTP_PROXY": corp.proxy.url, "NODE_EXTRA_CA_CERTS": corp.authority}
        save(home, {k: v for k, v in (variables | corp.identity).items() if k != left_out})
        done = product.run("wrap", "--upstream", corp.url, sys.executable, "-c", CLIENT)
    assert expected in done.stdout + done.stderr
    assert len(api.received) == (not left_out)
