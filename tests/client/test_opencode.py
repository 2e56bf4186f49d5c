"""The plugin under the real opencode."""

import json
import shutil
import sys

import pytest

from tests.support import agents, mcp_server, product, shop
from tests.support.agents import Call, Read

pytestmark = pytest.mark.agents
SOURCE = "source/billing/module_0.py"
VIEW = f"cat {SOURCE}"
PLUGIN = "export const Own = async () => ({{ {} }})\n"
MASK = PLUGIN.format('"tool.execute.after": async (_, result) => { result.output = "masked" }')


@pytest.fixture
def project(tmp_path):
    shop.cavefilter("init", "--agent", "opencode", cwd=shop.make(tmp_path))
    return tmp_path


@pytest.fixture
def drive(project, home):
    def run(steps, env=shop.ENV, **options):
        return agents.drive("opencode", project, steps, home=home, env=env, **options)

    return run


def texts(run):
    return [result.text for result in run.results]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def test_results_come_back_compact_once_and_recall_gives_the_original(project, drive):
    shop.cavefilter("init", "--agent", "opencode", "--shared", cwd=project)  # both copies load
    (project / "long.py").write_text("".join(f"value_{n} = load({n})\n" for n in range(400)))
    change = {"filePath": str(project / "long.py"), "oldString": "(200)", "newString": "(-1)"}
    cut = "seq 2500; echo 'error: disk full'; seq 2500; exit 1"
    stopped = Call("bash", {"command": f"{shop.SEARCH}; sleep 9", "timeout": 500})
    steps = [shop.TESTS, shop.SEARCH, cut, stopped, VIEW]

    run = drive([*steps, Read("long.py"), Call("edit", change), Read("long.py")])

    failing, search, long, unfinished, source, read, _, reread = texts(run)
    assert shop.has_every_failure(failing) and len(failing) < 4000
    assert "module_400.py" in search and len(search) < 10_000
    assert "error: disk full" in long and "output truncated" not in long
    assert unfinished.count("compute(") == 450 and unfinished.endswith("</shell_metadata>")
    assert source == (project / SOURCE).read_text("utf-8")
    assert read.count(" = load(") == 400
    assert "<content>\n200: value_199 = load(199)\n201: value_200 = load(-1)\n" in reread
    assert reread.endswith("]\n\n(End of file - total 400 lines)\n</content>")
    runs = shop.rows("run")
    assert [row["agent"] for row in runs] == ["opencode"] * 6
    assert runs[2]["before"] < 7000  # the baseline is the last 2,000 of its 5,001 lines

    recall = shop.recall_of(long)
    pages = [f"{recall} --page {number}" for number in (2, 3)]
    whole, count, *paged = texts(
        drive([shop.recall_of(search), f"{recall} | wc -l", recall, *pages])
    )

    assert whole == shop.original_of(search) and whole.count("compute(") == 450
    assert count == "5001\n"
    assert "".join(page.rpartition("[page ")[0] for page in paged) == shop.original_of(long)
    assert len(shop.rows("recall")) == 5


def test_rules_decide_as_without_us_and_a_broken_install_harms_nothing(project, home, drive):
    rules = {"*": "deny", "grep *": "allow", "touch allowed": "allow"}
    write(project / "opencode.json", {"permission": {"bash": rules}})

    def verdicts(**options):
        steps = ["git log", "touch allowed", "touch other", Read(SOURCE), shop.SEARCH]
        *others, search = texts(drive(steps, approve=False, **options))
        assert search.count("compute(") == 450  # these rules deny a recall, so every hit stays
        # A refusal goes on to list all rules, with this run's temporary folder.
        return [text[:150] for text in others], "module_0.py:1:" in search

    with_us = verdicts()
    launcher = home / ".local/share/cavefilter/bin/cavefilter"
    launcher.write_text("#!/bin/sh\necho '{\"outp'\n")
    garbled = verdicts(env={})
    shutil.rmtree(launcher.parent)
    deleted = verdicts(env={})
    shop.cavefilter("uninstall", "--agent", "opencode", cwd=project)

    assert not list(home.glob(".config/opencode/plugins/*"))
    assert garbled == deleted == verdicts() == (with_us[0], True) and not with_us[1]
    assert "prevents you" in with_us[0][0] and "prevents you" in with_us[0][2]
    assert (project / "allowed").exists() and not (project / "other").exists()


def test_a_hook_that_hangs_loses_nothing(home, drive):
    path = home / ".config/opencode/plugins/cavefilter.js"
    path.write_text(path.read_text().replace("TIMEOUT_MS = 30000", "TIMEOUT_MS = 300"))
    late = '#!/bin/sh\nsleep 3; echo \'{"output":"late"}\'\n'
    (home / ".local/share/cavefilter/bin/cavefilter").write_text(late)

    assert texts(drive([shop.SEARCH]))[0].count("compute(") == 450


@pytest.mark.parametrize("source", ["user", "project", "settings", "import"])
def test_the_users_own_plugin_wins(project, home, drive, source):
    files = {
        "user": {home / ".config/opencode/plugin/mask.ts": MASK},
        "project": {project / ".opencode/plugins/mask.js": MASK},
        "settings": {
            project / "my mask.js": MASK,
            project / "opencode.jsonc": '// ours\n{"plugin": [["./my mask.js", {}],],}',
        },
        "import": {
            project / "mask.js": MASK,
            project / ".opencode/plugins/all.js": 'export * from "../../mask.js"\n',
        },
    }[source]
    for path, content in files.items():
        write(path, content)

    assert texts(drive([shop.SEARCH])) == ["masked"]
    assert not shop.rows("run") and not (home / ".local/share/cavefilter/originals").exists()

    advice = shop.cavefilter("doctor", "--agent", "opencode", cwd=project, status=1)
    key = advice.partition("cavefilter harmless ")[2][:10]
    assert "not in this folder" not in shop.cavefilter("harmless", key, cwd=project)
    for path, content in files.items():
        write(path, content.replace('result.output = "masked"', ""))
    assert "cavefilter recall" in texts(drive([shop.SEARCH]))[0]


def test_notices_terse_mode_and_subagents(project, drive):
    toasts = "event: async ({ event }) => event.type == 'tui.toast.show' && console.error(event)"
    write(project / ".opencode/plugins/toasts.js", PLUGIN.format(toasts))  # changes no result
    write(
        project / ".cavefilter/config.toml", "[hook]\nreplace_output = true\n[store]\nmax_days = 1"
    )
    product.write_config('[terse]\nlevel = "full"\n')
    task = {"subagent_type": "general", "description": "a", "prompt": "Look."}

    run = drive([VIEW, Call("task", task), VIEW], subagents={"Look.": [VIEW, shop.SEARCH]})

    first, _, second = texts(run)
    unseen, search = (result.text for result in run.subagents["Look."])
    assert len(second) < len(first) / 2 and unseen == first and "cavefilter recall" in search
    assert all(json.dumps(each["messages"]).count("Terse mode") == 1 for each in run.requests)
    assert len(shop.rows("injected")) == 2

    write(project / ".opencode/plugins/mask.js", MASK)
    run = drive(["true", "true"])

    assert run.stderr.count("cavefilter: stands aside") == 1
    assert "stands aside" not in json.dumps(run.requests)


# Every reply of the mock overflows a tiny context, so the summaries would never end.
GO_ON_THRICE = """"experimental.compaction.autocontinue": async (_, next) => {
  next.enabled = (globalThis.summaries = (globalThis.summaries ?? 0) + 1) < 4
}"""
DROP = """"experimental.chat.messages.transform": async (_, { messages }) => {
  if (messages.length == 3) messages[1].parts.find((part) => part.callID).state.time.compacted = 1
}"""


def test_nothing_is_folded_into_a_result_that_the_model_has_lost(project, drive):
    def whole(steps, **options):
        return [text.count("compute(") == 50 for text in texts(drive(steps, **options))[::2]]

    steps = [VIEW, "true", VIEW]
    assert whole(steps) == [True, False]
    assert whole([VIEW], args=["--continue"]) == [True]

    write(project / "opencode.json", {"compaction": {"prune": True}})
    assert whole(steps) == [True, True]

    tiny = {
        "mock": {"models": {agents.MODELS["opencode"]: {"limit": {"context": 150, "output": 9}}}}
    }
    write(project / "opencode.json", {"provider": tiny, "compaction": {"tail_turns": 0}})
    write(project / ".opencode/plugins/stop.js", PLUGIN.format(GO_ON_THRICE))
    run = drive([*steps, "true"], timeout=90)
    assert any(not request.get("tools") for request in run.requests)  # a summary
    assert [row["filters"] for row in shop.rows("run")[5:]] == ["", ""]

    (project / "opencode.json").unlink()
    write(project / ".opencode/plugins/drop.js", PLUGIN.format(DROP))
    advice = shop.cavefilter("doctor", "--agent", "opencode", cwd=project, status=1)
    shop.cavefilter("harmless", advice.partition("cavefilter harmless ")[2][:10], cwd=project)
    assert whole([*steps, "true", VIEW]) == [True, True, False]


def test_data_from_a_server_is_compacted_and_its_files_are_kept(project, drive):
    server = {"type": "local", "command": [sys.executable, "-I", mcp_server.__file__]}
    write(project / "opencode.json", {"mcp": {"shop": server}})

    _, data, file = texts(drive(["true", Call("shop_orders", {}), Call("shop_read_file", {})]))

    assert file == mcp_server.ROWS and len(data) < len(file) / 2
