from datetime import UTC, datetime

import pytest

from cavefilter.config import Config
from cavefilter.model.prices import Metered, Prices, Usage


def rates(model, prompt=0, day="2026-12-01", settings=None):
    when = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    return Prices(Config(settings).values).of(Metered(model, Usage(cache_read=prompt)), when)


@pytest.mark.parametrize(
    ("model", "dollars", "basis"),
    [
        ("anthropic/claude-opus-4.1", 15, "known"),
        ("claude-opus-4-20250514", 15, "known"),
        ("claude-opus-4-0", 15, "known"),
        ("claude-opus-4@20250514", 15, "known"),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", 5, "known"),
        ("arn:aws:bedrock:eu:1:inference-profile/eu.anthropic.claude-opus-4-6-v1", 5, "known"),
        ("Claude-4.5-Haiku", 1, "known"),
        ("claude-3-5-haiku-latest", 0.8, "known"),
        ("claude-3-opus-20240229", 15, "known"),
        ("claude-sonnet-5-6[1m]", 2, "known"),
        ("claude-opus-4-1-thinking", 15, "known"),
        ("anthropic--claude-4.5-opus", 5, "known"),
        ("claude-4.5-sonnet-thinking", 3, "known"),
        ("claude-4.6-opus-high-thinking", 5, "known"),
        ("claude-opus-4.6-1m", 5, "known"),
        ("databricks-claude-opus-4-1", 15, "known"),
        ("gpt-4o-2024-05-13", 5, "known"),
        ("azure/gpt-4o-2024-08-06", 2.5, "known"),
        ("gpt-5.4(xhigh)", 2.5, "known"),
        ("claude-opus-4.6-1m-internal", 5, "guessed"),
        ("claude-4.1-opus-house", 15, "guessed"),
        ("gpt-5.5-mini", 0.75, "guessed"),
        ("claude-opus-4-9", 4, "guessed"),
        ("claude-fable-7", 8, "guessed"),
        ("haiku", 0.1, "guessed"),
        ("house-model", 3, "assumed"),
        ("", 3, "assumed"),
    ],
)
def test_a_name_is_known_behind_any_gateway_or_else_owned_up_to(model, dollars, basis):
    found = rates(model)
    assert (found.input * 1e6, found.basis) == (pytest.approx(dollars), basis)


def test_a_long_prompt_has_its_own_price_for_as_long_as_it_had_one():
    assert rates("claude-haiku-5-5", 100_000).output == pytest.approx(0.5e-6)
    assert rates("claude-haiku-5-5", 100_001).output == pytest.approx(2.5e-6)
    assert rates("claude-opus-4-6", 300_000, "2026-03-12").output == pytest.approx(37.5e-6)
    assert rates("claude-opus-4-6", 300_000, "2026-03-13").output == pytest.approx(25e-6)


def test_the_config_replaces_only_what_it_sets():
    model = "claude-opus-5-6"
    assert rates(model, settings={"prices.output": 2})[3:5] == pytest.approx((0.2e-6, 8e-6))
    assert rates(model, settings={"prices.cache_read": 0.5}).cache_read == pytest.approx(2e-6)
    own = rates(model, settings={"prices.input": {"OPUS": 1, "opus-5": 10}})
    assert own[:5] == pytest.approx((10e-6, 12.5e-6, 20e-6, 1e-6, 50e-6))


def test_a_model_s_own_tokenizer_holds_unless_the_config_says_otherwise():
    models = ("claude-opus-4-6", "claude-opus-4-7", "gpt-5")
    assert [rates(model).billed_per_token for model in models] == [1.2, 1.7, 1]
    own = {"prices.billed_per_token": 1.5}
    assert [rates(model, settings=own).billed_per_token for model in models] == [1.5, 1.5, 1]


def test_the_data_is_sourced_and_in_the_order_that_the_code_reads():
    for vendor in Prices(Config().values).vendors.values():
        assert vendor["sources"] and datetime.fromisoformat(vendor["checked"])
        assert tuple(vendor["columns"]) == Usage._fields
        assert set(vendor["families"].values()) <= set(vendor["models"])
        assert {rates(model).basis for model in vendor["models"]} == {"known"}
