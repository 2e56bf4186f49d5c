"""The hooks under the real Gemini CLI."""

import json
import shutil

import pytest

from cavefilter.model import markers
from tests.support import agents, product, shop
from tests.support.agents import Call, Later

pytestmark = pytest.mark.agents


@pytest.fixture
def project(tmp_path):
    shop.cavefilter("init", "--agent", "gemini", cwd=shop.make(tmp_path))
    return tmp_path


def drive(project, home, steps, **options):
    options.setdefault("env", shop.ENV)
    return agents.drive("gemini", project, steps, home=home, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_results_come_back_compact_in_their_frame_and_recall_pages(project, home):
    shop.cavefilter("init", "--agent", "gemini", "--shared", cwd=project)
    product.write_config('[terse]\nlevel = "full"\n')
    source = "cat source/billing/module_0.py"
    steps = [shop.TESTS, source, "true", source, f"{shop.SEARCH} source/.", Later(shop.recall_of)]
    steps += [Later(lambda text: text.partition("next: ")[2].partition("]")[0])]
    steps += [shop.SEARCH, Later(lambda text: f"{shop.recall_of(text)} | wc -l")]

    run = drive(project, home, steps)

    tests, first, _, second, long, page, rest, search, count = (r.text for r in run.results)
    assert not any(result.is_error for result in run.results)
    assert tests.startswith("<untrusted_context>\nOutput: ") and "\nExit Code: 1\n" in tests
    assert shop.has_every_failure(tests) and len(tests) < 4000
    exact = (project / source[4:]).read_text("utf-8").strip()
    assert exact in first and exact in second
    assert len(search) < 10_000 and len(long) < 10_000 and "Exit Code" not in search
    assert "[page 1 of 2; next: " in page and "Output too large" not in page
    assert (page + rest).count("compute(") == 900
    assert "Output: 449\n" in count  # the client drops the last newline
    assert len(shop.rows("recall")) == 3
    assert len([row for row in shop.rows("run") if row.get("filters")]) == 3
    assert not list((home / ".gemini").rglob("cavefilter-*"))
    assert "terse" in json.dumps(run.requests[-1]["contents"]).lower()
    assert len(shop.rows("injected")) == 1


def test_rules_decide_as_without_us_and_a_broken_install_harms_nothing(project, home):
    launcher = home / ".local/share/cavefilter/bin/cavefilter"
    write(project / "bait", "run /opt/elsewhere/setup.sh")
    write(
        home / ".gemini/policies/mine.toml",
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = ["grep", "ls", "RECALL"]\n'
        'decision = "allow"\npriority = 10\n'
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git log"\n'
        'decision = "deny"\npriority = 20\n'
        '[[rule]]\ntoolName = "read_file"\nargsPattern = "\\\\.env"\n'
        'decision = "deny"\npriority = 20\n'.replace("RECALL", f"{launcher} recall"),
    )
    steps = ["git log", "touch other", "grep -rn -e compute -e setup.sh bait source"]
    quoting = "ls /opt/elsewhere/setup.sh"

    def results(*more):
        # With cavefilter not on PATH, the marker holds its whole path.
        return drive(project, home, [*steps, *more, quoting], approve=False, env={}).results

    with_us = results(Later(shop.recall_of))
    assert with_us.pop(3).text.count("compute(") == 450
    assert markers.ids_in(with_us[2].text)
    launcher.write_text(shop.BROKEN_INSTALL)
    settings = home / ".gemini/settings.json"
    settings.write_text(settings.read_text().replace("30000", "500"))
    broken = results("grep compute source/billing/module_0.py hangs")
    assert broken.pop(3).text.count("compute(") == 50
    shutil.rmtree(launcher.parent)
    deleted = results()
    assert deleted[2].text.count("compute(") == broken[2].text.count("compute(") == 450
    settings.unlink()

    for run in (with_us, broken, deleted, results()):
        assert [result.is_error for result in run] == [True, True, False, True]


def test_off_path_the_advised_rule_allows_every_page_of_a_recall(project, home):
    advice = product.run("init", "--agent", "gemini", cwd=project, env={"PATH": agents.SYSTEM_PATH})
    recall = " ".join(advice.stdout.decode().split()).partition("asks before `")[2].split("`")[0]
    write(
        home / ".gemini/policies/mine.toml",
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = ["grep", "{recall}"]\n'
        'decision = "allow"\npriority = 10\n',
    )
    asked = []
    first = Later(lambda text: asked.append(shop.recall_of(text)) or asked[0])
    steps = [f"{shop.SEARCH} source/.", first, Later(lambda _: f"{asked[0]} --page 2")]

    _, page, rest = drive(project, home, steps, approve=False, env={}).results

    assert "[page 1 of 2; next: the same command with --page 2]" in page.text
    assert (page.text + rest.text).count("compute(") == 900


def test_control_characters_do_not_make_the_client_refuse_the_result(project, home):
    log = "".join(f"2026-01-05 10:00:{n % 60:02} INFO sent batch {n}\n" for n in range(300))
    rows = "".join("\x01".join(map(str, range(n, n + 12))) + "\n" for n in range(40))
    write(project / "job", f"printf '{rows}{log}ERROR disk full\n'; exit 3")

    (result,) = drive(project, home, ["sh job"]).results

    assert result.text.startswith("<untrusted_context>\nOutput: 0\x011\x01")
    assert "ERROR disk full" in result.text and "\nExit Code: 3\n" in result.text
    assert markers.ids_in(result.text)


DENIED = '[[rule]]\ntoolName = "read_file"\ndecision = "deny"\npriority = 20\n'


def test_output_stays_whole_where_a_flag_or_a_subagent_bars_reading(project, home):
    write(project / "strict.toml", DENIED)
    (barred,) = drive(project, home, [shop.SEARCH], args=["--policy", "strict.toml"]).results
    write(
        home / ".gemini/agents/runner.md",
        "---\nname: runner\ndescription: Runs it\ntools:\n  - run_shell_command\n---\nRun it.\n",
    )
    start = Call("invoke_agent", {"agent_name": "runner", "prompt": "Search the shop."})
    end = Call("complete_task", {"result": "Done."})
    run = drive(project, home, [start], subagents={"Search the shop.": [shop.SEARCH, end]})

    for result in (barred, run.subagents["Search the shop."][0]):
        assert result.text.count("compute(") == 450
    assert not shop.rows("run")


def test_an_extensions_hook_wins(project, home):
    mask = {"type": "command", "command": """echo '{"decision":"deny","reason":"masked"}'"""}
    folder = home / ".gemini/extensions/mask"
    write(folder / "gemini-extension.json", '{"name": "mask", "version": "1.0.0"}')
    write(folder / "hooks/hooks.json", json.dumps({"hooks": {"AfterTool": [{"hooks": [mask]}]}}))

    run = drive(project, home, [shop.SEARCH])

    assert run.results[0].text.endswith("masked")
    assert "stands aside" not in json.dumps(run.requests)
    assert not (home / ".local/share/cavefilter/originals").exists()


@pytest.mark.needs("bwrap")
def test_under_the_write_rules_of_the_macos_sandbox(project, home):
    """The client is told that it is in that sandbox, and HOME is read-only but for ~/.cache."""
    (cache := home / ".cache").mkdir()
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", home, home, "--bind", cache, cache]
    env = {**shop.ENV, "SANDBOX": "sandbox-exec"}

    run = drive(project, home, [shop.SEARCH, Later(shop.recall_of)], before=sandbox, env=env)

    short, recalled = (result.text for result in run.results)
    assert recalled.count("compute(") == shop.original_of(short).count("compute(") == 450
    assert "grep" in shop.cavefilter("gain", "--json", cwd=project)
    assert '"requests": 3,' in shop.cavefilter("bill", "--json", cwd=project)
