"""The events of our plugin in opencode, with results as version 1.19.5 words them."""

import pytest

from cavefilter import config
from cavefilter.agents import process
from cavefilter.agents.opencode import protocol, settings, tools
from cavefilter.agents.trial import SEARCH, search_output
from cavefilter.hook import events
from cavefilter.model import markers
from cavefilter.prose import terse
from tests.support import product

ROWS = "\n".join(f"{n + 1}: total_{n} = compute({n * 37})" for n in range(150))
CLOSING = "\n\n(End of file - total 150 lines)\n</content>"
RULES = "\n\n<system-reminder>\nInstructions from: AGENTS.md\n\n(Be brief.)\n</system-reminder>"
READ = f"<path>/a.py</path>\n<type>file</type>\n<content>\n{ROWS}{CLOSING}{RULES}"


@pytest.fixture
def send(tmp_path, monkeypatch):
    monkeypatch.setenv("CAVEFILTER_DEBUG", "1")
    calls = iter(range(1000))

    def send(**fields):
        payload = {"version": 1, "event": "tool", "sessionID": "s", "directory": str(tmp_path)}
        payload |= {"settings": {}, "callID": f"call_{next(calls)}", "stretch": "a", **fields}
        event = protocol.parse(payload)
        return (event and events.reply(event, config.load(str(tmp_path)))) or {}

    return send


def test_a_folded_read_keeps_opencodes_words_and_needs_the_same_stretch(send):
    def read(**fields):
        send(tool="todowrite", args={}, output="", **fields)
        return send(tool="read", args={"filePath": "/a.py"}, output=READ, **fields).get("output")

    assert read() is None
    folded = read()
    assert folded.startswith("<path>/a.py</path>\n<type>file</type>\n<content>\n1: total_0 = ")
    assert folded.endswith(f"Read again for all]{CLOSING}{RULES}")
    assert read(stretch="b") is None
    assert [read(stretch=None), read(stretch=None)] == [None, None]


def test_a_cut_list_still_says_that_it_is_cut(send):
    paths = "\n".join(f"/work/shop/source/billing/handlers/module_{n}.py" for n in range(100))
    remark = "\n\n(Results are truncated: showing first 100 results.)"

    shown = send(tool="glob", args={"pattern": "*.py"}, output=paths + remark)["output"]

    assert shown.endswith(remark) and "module_99.py" in shown and len(shown) < len(paths)


@pytest.mark.parametrize(
    "fields", [{"exit": None}, {"outputPath": "/gone"}, {"version": 2}, {"settings": None}]
)
def test_what_is_unfinished_or_unknown_stays(send, fields):
    call = {"tool": "bash", "args": {"command": SEARCH}, "output": search_output(450), "exit": 0}

    assert not send(**call | fields)
    assert send(**call, sessionID="t")["output"]


@pytest.mark.parametrize(
    ("permissions", "is_cut"),
    [
        ([None, None], True),
        ([{"bash": "ask"}], True),
        ([{"*": "deny", "bash": {"grep *": "allow"}}], False),
        ([{"bash": {"*": "deny", "*cavefilter recall *": "allow"}}], True),
        ([{"bash": "allow"}, {"bash": {"*": "deny"}}], False),
    ],
)
def test_nothing_is_cut_where_the_rules_deny_a_recall(send, permissions, is_cut):
    call = {"tool": "bash", "args": {"command": SEARCH}, "output": search_output(450), "exit": 0}

    assert ("recall" in send(**call, permissions=permissions)["output"]) == is_cut


@pytest.mark.parametrize(
    ("source", "is_in_the_way"),
    [
        ('import fs from "node:fs"\nimport { tool } from "@opencode-ai/plugin"', False),
        ("export default () => ({ 'tool.execute.before': check })", False),
        ("export default () => ({ 'tool.execute.after': mask })", True),
        ("export default () => ({ 'experimental.chat.messages.transform': prune })", True),
        ('export { Mask } from "fs-mask"', True),
        ("export default (await import(name)).default", True),
    ],
)
def test_a_plugin_is_in_the_way_if_it_may_change_a_result(tmp_path, source, is_in_the_way):
    (tmp_path / "a b.js").write_text(source)

    assert bool(settings.hooks_among([(tmp_path / "a b.js").as_uri()])) == is_in_the_way


def test_a_package_stays_the_same_hook_across_versions():
    hooks = settings.hooks_among(["@acme/mask@1.0.0", ["@acme/mask", {}], "@acme/other"])

    assert hooks[0].id == hooks[1].id != hooks[2].id


def test_a_cut_diff_offers_no_way_back_that_needs_another_rule(send, tmp_path):
    lines = [f"total_{n} = compute({n * 37}, rounding=HALF_EVEN)\n" for n in range(300)]
    product.git(tmp_path, "init", "-q")
    (tmp_path / "a.py").write_text("".join(lines))
    product.git(tmp_path, "add", "a.py")
    lines[::20] = ["pass\n"] * 15
    (tmp_path / "a.py").write_text("".join(lines))
    diff = product.run("--no-compact", "git", "diff", cwd=tmp_path).stdout.decode()

    shown = send(tool="bash", args={"command": "git diff"}, output=diff, exit=0)["output"]

    assert "context lines left out]" in shown and markers.ids_in(shown)


@pytest.mark.parametrize("prompt", ["cavefilter-terse ultra", '"cavefilter-terse ultra"'])
def test_terse_mode_is_switched_by_a_prompt_typed_or_given_as_an_argument(send, prompt):
    assert send(event="prompt", prompt=prompt, messageID="m")["note"] == terse.rules("ultra")


def test_doctor_tries_the_hook_and_uninstall_leaves_nothing(home, tmp_path):
    def run(*arguments):
        done = product.run(*arguments, "--agent", "opencode", cwd=tmp_path)
        assert done.returncode == 0, done
        return " ".join(done.stdout.decode().split())

    assert "cavefilter.js" in run("init", "--dry-run") and not (home / ".config/opencode").exists()
    assert "grep tool" in run("init", "--project")
    assert "recalls the original" in run("doctor") and "stands aside" not in run("doctor")
    run("uninstall", "--project")
    assert not list(tmp_path.iterdir())


def test_recall_pages_within_a_lowered_limit(tmp_path, monkeypatch):
    (tmp_path / "opencode.jsonc").write_text('{"tool_output": {"max_bytes": 4000,}} // mine')
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"tool_output": {"max_lines": 103}}')
    monkeypatch.setenv("OPENCODE_PID", "1")
    monkeypatch.setattr(process, "prints_to_model", lambda _: True)
    monkeypatch.chdir(tmp_path)

    found = tools.of_stdout()

    assert (found.success_chars, found.most_lines) == (4000, 100)
