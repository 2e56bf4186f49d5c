"""A user's first day, through the installed program. It needs no other, so it runs anywhere."""

import json
import sys

import pytest

from cavefilter.agents import PACKAGES
from cavefilter.model import markers
from tests.support import product
from tests.support.transcript import Transcript

SUITE = """\
import pytest

@pytest.mark.parametrize("n", range(200))
def test_order(n):
    assert n != 7, "order 7 was charged twice"
"""
FILE = "src\\café\\orders.py"
HITS = "".join(f"{FILE}:{n}:total = compute({n * 37})\r\n" for n in range(1, 451))


@pytest.fixture
def cavefilter(tmp_path, monkeypatch):
    project = tmp_path / "my café"
    project.mkdir()
    monkeypatch.chdir(project)

    def run(*arguments, status=0, **options):
        done = product.run(*arguments, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout.decode()

    return run


@pytest.mark.parametrize("agent", PACKAGES)
def test_init_writes_hooks_and_uninstall_takes_them_back(cavefilter, home, agent):
    def hooks():
        found = [path for path in home.rglob("*.js*") if ".local" not in path.parts]
        return [path for path in found if b"cavefilter" in path.read_bytes()]

    cavefilter("init", "--agent", agent)
    assert hooks()

    cavefilter("uninstall", "--agent", agent)
    assert not hooks()


def test_a_failing_run_is_compacted_counted_and_can_be_recalled(cavefilter, tmp_path):
    (tmp_path / "my café/test_orders.py").write_text(SUITE)
    quick = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    shown = cavefilter(sys.executable, "-m", "pytest", "-v", status=1, env=quick)

    assert "order 7 was charged twice" in shown and "1 failed, 199 passed" in shown
    assert "PASSED" not in shown
    assert "pytest" in cavefilter("gain", "--json")


def test_a_cut_is_listed_recalled_byte_for_byte_and_purged(cavefilter):
    shown = cavefilter("pipe", "--command", "grep -rn compute src", stdin=HITS.encode())

    (key,) = markers.ids_in(shown)
    assert len(shown) < len(HITS) / 2 and key in cavefilter("cuts")
    assert cavefilter("recall", key) == HITS
    cavefilter("purge")
    cavefilter("recall", key, status=1)


def test_the_hook_replaces_a_result(cavefilter, tmp_path):
    event = {"sessionId": "s", "cwd": str(tmp_path), "toolName": "powershell"}
    event["toolArgs"] = {"command": "rg -n compute src"}
    text = f"{HITS.partition(f'{FILE}:301:')[0]}\n<shellId: 0 completed with exit code 0>"
    event["toolResult"] = {"resultType": "success", "textResultForLlm": text}

    reply = cavefilter("hook", "copilot", stdin=json.dumps(event).encode() + b"\r\n")

    shown = json.loads(reply)["modifiedResult"]["textResultForLlm"]
    assert shown.count(FILE) == 1 and shown.count("compute(") == 300


def test_a_setting_is_kept(cavefilter):
    cavefilter("config", "set", "store.max_days", "3")

    assert "max_days = 3" in cavefilter("config")


def test_the_reports_read_a_transcript(cavefilter, home):
    transcript = Transcript(home / ".claude/projects/app/1.jsonl", sessionId="1")
    transcript.prompt()
    transcript.bash("rg -n compute src", HITS)
    transcript.request()

    assert "$" in cavefilter("bill", str(transcript.path))
    assert "rg" in cavefilter("replay", str(transcript.path))
    assert cavefilter("tune")
