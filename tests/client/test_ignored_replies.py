"""Each real client, behind a launcher that drops our replies: no saving may be counted."""

import pytest

from tests.support import agents, shop

pytestmark = pytest.mark.agents
SEARCHES = [
    f"grep -rn compute source/billing/module_[{n}]*.py | sort" for n in ("0125", "1235", "134")
]


@pytest.mark.parametrize("is_ignored", [False, True])
@pytest.mark.parametrize("agent", ["codex", "gemini", "copilot", "opencode"])
def test_a_saving_counts_only_if_the_model_got_our_text(tmp_path, home, agent, is_ignored):
    shop.cavefilter("init", "--agent", agent, cwd=shop.make(tmp_path))
    if is_ignored and agent == "opencode":
        plugin = home / ".config/opencode/plugins/cavefilter.js"
        opening = "once(async (input, /** @type {Result} */ result) => {"
        assert opening in plugin.read_text()
        plugin.write_text(plugin.read_text().replace(opening, opening + "result = { ...result }"))
    elif is_ignored:
        launcher = home / ".local/share/cavefilter/bin/cavefilter"
        real = launcher.rename(launcher.with_name("real"))
        launcher.write_text(f"#!/bin/sh\n'{real}' \"$@\" >/dev/null\n")
        launcher.chmod(0o700)
    model = "gpt-5.5" if agent == "codex" else None  # it calls the shell directly
    steps = [SEARCHES[0], "sleep 1", *SEARCHES[1:]]  # a client writes its log with a delay

    run = agents.drive(agent, tmp_path, steps, home=home, env=shop.ENV, model=model)

    assert ("module_100.py:1:" in run.results[-1].text) == is_ignored
    saved = sum(row["before"] - row["after"] for row in shop.rows("run"))
    assert abs(saved) < 10 if is_ignored else saved > 5000
