"""The simulation, against costs worked out by hand, and what `tune` and `bill` make of it."""

import json
import time

import pytest

from cavefilter.store import tuned
from tests.support.product import git, run, write_config
from tests.support.transcript import Transcript

# Dollars for one token of claude-opus-4-7.
MODEL, READ, WRITE_5M, WRITE_1H, OUTPUT = "claude-opus-4-7", 0.5e-6, 6.25e-6, 10e-6, 25e-6
FIXED = 20_000


@pytest.fixture
def tune(report):
    return lambda *args: json.loads(report("tune", "--json", *args))


def flowed(text):
    return " ".join(text.split())


def set_up(folder, name="settings.json", **values):
    (folder / ".claude").mkdir(exist_ok=True)
    (folder / ".claude" / name).write_text(json.dumps(values), "utf-8")


def send(log, size, cached, *blocks, hour=False, model=MODEL):
    split = {"ephemeral_1h_input_tokens" if hour else "ephemeral_5m_input_tokens": size - cached}
    log.request(*blocks, read=cached, write=size - cached, model=model, cache_creation=split)


def talk(log, sizes, pause=0, hour=False, messages=(), model=MODEL):
    """One request for each size. The user writes before those whose size is in `messages`."""
    before = 0
    for size in sizes:
        log.time += pause
        if size in messages:
            log.prompt()
        elif before:
            log.line("user", message={"content": [{"type": "tool_result", "tool_use_id": ""}]})
        is_cold = pause > (3600 if hour else 300)
        send(log, size, 0 if is_cold else before, hour=hour, model=model)
        before = size


def test_a_window_saves_the_carrying_less_the_compaction(log, tune):
    talk(log, [FIXED, *range(170_000, 180_000, 100)])
    found = tune()
    assert found["simulated_dollars"] == pytest.approx(found["dollars"])
    start, after = FIXED + 3000 + 13_500, FIXED + 3000 + 13_500 + 11_000
    compaction = FIXED * READ + 6000 * OUTPUT + (after - FIXED) * WRITE_5M
    look_ups = 3 * ((start + after) / 2 * READ + 150 * OUTPUT)
    saved = 99 * (170_000 - after) * READ - compaction - look_ups
    choice = found["levers"]["window-200k"]
    assert choice["dollars"] == pytest.approx(saved, abs=0.001)
    assert choice["share"] == pytest.approx(saved / found["dollars"], abs=0.001)
    assert choice["low"]["dollars"] < choice["dollars"] < choice["high"]["dollars"]
    assert choice["more_compactions"] == 1
    assert found["levers"]["window-300k"]["dollars"] == 0


def test_a_compaction_at_the_very_end_is_a_loss(log, tune, report):
    talk(log, [FIXED, 170_000])
    choice = tune()["levers"]["window-200k"]
    assert (choice["dollars"] < 0, choice["share"]) == (True, 0)
    assert "little to gain" in report("tune")


@pytest.mark.parametrize(
    ("last", "messages", "ceiling", "compactions"),
    [
        (260_000, (), 300_000, 0),
        (260_000, (200_000,), 300_000, 1),
        (260_000, (100_000,), 300_000, 0),
        (280_000, (), 300_000, 1),
        (280_000, (), 400_000, 0),
    ],
)
def test_thrifty_waits_for_a_message_or_the_ceiling(
    log, tune, last, messages, ceiling, compactions
):
    write_config(f"[compaction]\nceiling = {ceiling}")
    talk(log, range(FIXED, last + 1, 20_000), messages=messages)
    assert tune()["presets"]["thrifty"]["more_compactions"] == compactions


def test_a_real_compaction_is_not_needed_after_an_earlier_one(log, tune):
    talk(log, [FIXED, 170_000, 180_000])
    log.compact()
    talk(log, [40_000, 41_000])
    found = tune()
    assert found["simulated_dollars"] == pytest.approx(found["dollars"])
    assert (found["compactions"], found["levers"]["window-200k"]["more_compactions"]) == (1, 0)


def test_the_clients_idle_compaction_takes_part_of_the_saving(log, tune, report):
    talk(log, [FIXED, *range(300_000, 310_000, 1000)], pause=7200, hour=True)
    choice = tune()["levers"]["window-300k"]
    assert choice["low"] == choice["beyond_idle_compaction"]
    assert choice["low"]["dollars"] < choice["dollars"] / 4
    assert "while you are away" in flowed(report("tune"))


def test_what_the_default_window_saves_already_is_not_promised(log, tune, report):
    talk(log, [FIXED, *range(500_000, 510_000, 100)])
    found = tune()
    assert (found["baseline"]["window"], found["baseline"]["window_source"]) == (400_000, "default")
    assert found["baseline"]["dollars"] < found["dollars"] / 2
    assert (found["levers"]["window-300k"]["dollars"], found["recommended"]) == (0, None)
    assert "window is now 400k tokens, Claude Code's default" in flowed(report("tune"))


@pytest.mark.parametrize(
    ("settings", "variables", "window"),
    [
        ({"autoCompactWindow": 250_000}, {}, 250_000),
        ({"autoCompactWindow": 80_000}, {}, 400_000),
        ({"autoCompactWindow": "auto"}, {}, 400_000),
        ({"autoCompactWindow": 250_000}, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "600000"}, 600_000),
        ({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": 150_000}}, {}, 150_000),
        ({"autoCompactEnabled": False}, {}, 1_000_000),
        ({}, {"DISABLE_AUTO_COMPACT": "1"}, 1_000_000),
        ({}, {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, 200_000),
        ({}, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "20"}, 229_000),
        ({}, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "high"}, 400_000),
        ({"autoCompactWindow": 300_000}, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 173_000),
    ],
)
def test_the_window_of_today_is_the_users_setting(
    log, tune, home, monkeypatch, settings, variables, window
):
    talk(log, [FIXED])
    set_up(home, **settings)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert tune()["baseline"]["window"] == window


def test_the_advice_gets_past_the_users_own_setting(log, report, home, monkeypatch):
    talk(log, [FIXED, *range(500_000, 510_000, 100)])
    set_up(home, autoCompactWindow=900_000)
    text = flowed(report("tune"))
    assert "now 900k tokens, set by autoCompactWindow in" in text
    assert "cavefilter tune --apply cautious --force" in text
    monkeypatch.setenv("DISABLE_COMPACT", "1")
    assert "once you remove DISABLE_COMPACT in your environment" in flowed(report("tune"))


@pytest.mark.parametrize(
    ("days_ago", "compacted_at", "then", "window", "source"),
    [
        (1, 167_000, 50_000, 200_000, "conversations"),
        (90, 167_000, 50_000, 200_000, "conversations"),
        (1, 167_000, 300_000, 400_000, "default"),
        (1, 560_000, 50_000, 600_000, "conversations"),
        (90, 560_000, 50_000, 400_000, "default"),
        (1, 167_000, 450_000, 1_000_000, "conversations"),
        (90, 167_000, 450_000, 400_000, "default"),
    ],
)
def test_the_latest_conversations_show_the_window(
    log, tune, days_ago, compacted_at, then, window, source
):
    log.time = time.time() - days_ago * 86400
    talk(log, [FIXED, compacted_at])
    log.line("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    talk(log, [40_000])
    later = Transcript(log.path.with_name("two.jsonl"))
    later.time = log.time + 60
    talk(later, [FIXED, then])
    baseline = tune()["baseline"]
    assert (baseline["window"], baseline["window_source"]) == (window, source)


def test_no_window_is_offered_that_the_user_has_already(log, tune, home):
    talk(log, [FIXED, 168_000])
    set_up(home, autoCompactWindow=200_000)
    found = tune()
    for choice in (found["levers"] | found["presets"]).values():
        assert (choice["dollars"], choice["offered"]) == (0, False)


def test_a_project_with_its_own_window_promises_nothing_more(log, tune, report, tmp_path):
    talk(log, [FIXED, *range(300_000, 310_000, 100)])
    alone = tune()["levers"]["window-300k"]["dollars"]
    git(tmp_path, "init", "-q")
    set_up(tmp_path, "settings.local.json", autoCompactWindow=200_000)
    own = Transcript(log.path.with_name("two.jsonl"), cwd=str(tmp_path))
    talk(own, [FIXED, *range(300_000, 310_000, 100)])
    assert tune()["levers"]["window-300k"]["dollars"] == pytest.approx(alone)
    assert "1 project with other settings" in flowed(report("tune"))
    log.path.unlink()
    assert (tune()["baseline"]["window"], tune()["recommended"]) == (200_000, None)


def test_savings_are_at_the_rates_of_the_model_now_in_use(log, tune, report):
    talk(log, [FIXED, *range(300_000, 310_000, 100)])
    before = tune()["levers"]["window-300k"]["dollars"]
    later = Transcript(log.path.with_name("two.jsonl"))
    later.time += 30 * 86400
    talk(later, [FIXED, 21_000], model="claude-sonnet-4-6")
    found = tune()
    assert found["levers"]["window-300k"]["dollars"] == pytest.approx(before * 3 / 5)
    assert found["simulated_dollars"] == pytest.approx(found["dollars"])
    assert "rates of claude-sonnet-4-6" in flowed(report("tune"))


def test_a_choice_that_loses_is_never_offered(log, tune, report):
    talk(log, [FIXED, 170_000], messages=[170_000])
    thrifty = tune()["presets"]["thrifty"]
    assert thrifty["dollars"] < 0 and not thrifty["offered"]
    assert "thrifty" not in report("tune") and "leave your settings" in report("tune")
    assert "would have cost about" in flowed(report("tune", "--apply", "thrifty", "--dry-run"))


def test_one_recommendation_leads_and_says_what_a_plan_might_keep(log, tune, report):
    talk(log, [FIXED, *range(300_000, 310_000, 100)])
    text = flowed(report("tune"))
    assert "Recommended Set the context window to 300k tokens: saves about" in text
    assert text.count("cavefilter tune --apply") == text.count("takes a minute") == 1
    assert "cache reads weigh nothing there" in text
    # Without the reads, nothing is avoided, and a summary and a write are paid for.
    after = FIXED + 3000 + 13_500 + 11_000
    cost = (6000 + 3 * 150) * OUTPUT + (after - FIXED) * WRITE_5M
    assert tune()["presets"]["cautious"]["without_cache_reads"]["dollars"] == pytest.approx(-cost)


def test_a_cache_lifetime_that_is_in_use_already_saves_nothing_more(log, tune):
    talk(log, range(FIXED, 40_000, 1000), pause=600)
    assert tune()["recommended"] == "cache-ttl"
    later = Transcript(log.path.with_name("two.jsonl"))
    later.time += 30 * 86400
    talk(later, [FIXED, 21_000], hour=True)
    assert (tune()["levers"]["cache-ttl"]["dollars"], tune()["recommended"]) == (0, None)


def test_the_cache_lifetime_follows_the_pauses(log, tune):
    sizes = range(FIXED, 40_000, 1000)
    talk(log, sizes, pause=600)
    choice = tune()["levers"]["cache-ttl"]
    rescued = 0.9 * sum(sizes[:-1])
    cost = rescued * READ + (sum(sizes) - rescued) * WRITE_1H
    assert choice["settings"] == {"promptCacheTtl": "1h"}
    assert choice["dollars"] == pytest.approx(sum(sizes) * WRITE_5M - cost, abs=0.001)

    log.path.unlink()
    talk(log, sizes, hour=True)
    found = tune()
    assert found["levers"]["cache-ttl"]["dollars"] == pytest.approx(39_000 * (WRITE_1H - WRITE_5M))
    assert found["presets"]["cautious"]["settings"]["promptCacheTtl"] == "5m"

    log.path.unlink()
    talk(log, sizes)
    assert tune()["presets"]["cautious"]["settings"] == {"autoCompactWindow": 300_000}


def test_no_history_claims_nothing(report, home):
    assert "No Claude Code conversation" in report("tune")
    assert not (home / ".claude").exists()


def test_bill_advises_a_window_until_it_is_set(log, bill, tune, home):
    talk(log, [FIXED, *range(300_000, 310_000, 100)])
    step = bill()["steps"][0]
    assert step["command"] == "cavefilter tune --apply cautious"
    assert step["dollars"] == tune()["presets"]["cautious"]["dollars"]
    (home / ".claude/settings.json").write_text('{"autoCompactWindow": 250000}')
    assert not [step for step in bill()["steps"] if step["name"].startswith("tune")]


def test_bill_sets_no_dollars_at_other_rates_beside_its_total(log, report, tune):
    talk(log, [FIXED, *range(300_000, 310_000, 100)])
    later = Transcript(log.path.with_name("two.jsonl"))
    later.time += 30 * 86400
    talk(later, [FIXED, 21_000], model="claude-sonnet-4-6")
    found, text = tune(), flowed(report("bill"))
    saving, today = found["presets"]["cautious"], found["baseline"]["dollars"]
    assert f"saves about {saving['share']:.1%} cavefilter tune --apply cautious" in text
    assert f"that is ${saving['dollars']:.2f} of the ${today:.2f} that this work would" in text


def test_a_larger_window_than_todays_is_said_to_cost(log, report):
    talk(log, [FIXED, 167_000])
    log.line("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    talk(log, [40_000])
    assert "may raise your bill" in flowed(report("tune", "--apply", "cautious", "--dry-run"))


def test_the_choice_that_took_tools_away_names_its_successor():
    done = run("tune", "--apply", "unused-tools")
    assert done.returncode == 2 and b"load on demand" in done.stderr and b"--undo" in done.stderr


def test_bill_compares_before_and_after(log, bill, report):
    talk(log, [100_000, 100_000])
    assert bill()["tuned"] is None
    report("tune", "--apply", "cautious")
    assert "no requests since" in report("bill")
    log = Transcript(log.path.with_name("two.jsonl"))
    log.time = time.time() + 60
    log.read()
    log.compact()
    log.read()
    log.read()
    found = bill()["tuned"]
    assert (found["before"]["requests"], found["before"]["mean_context_tokens"]) == (2, 100_000)
    assert (found["after"]["compactions"], found["after"]["re_reads_per_compaction"]) == (1, 1)
    assert "no controlled trial" in " ".join(report("bill").split())
    report("tune", "--undo")
    assert (bill()["tuned"], tuned.entries()) == (None, [])
