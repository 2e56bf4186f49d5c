"""The model engine through the Anthropic SDK."""

import json

import pytest

from cavefilter.prose.compress import model
from tests.prose.sample import ORIGINAL
from tests.prose.scripted_api import good, serve
from tests.prose.test_compress import compress
from tests.support.product import write_config


def with_model(api, *args):
    environment = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": api.url}
    return compress(*args, env=environment)


def test_blocks_are_not_sent_and_the_rest_only_once(notes):
    write_config('[compress]\nmodel = "model-from-config"\n')
    notes.write_bytes(ORIGINAL.replace("\n", "\r\n").encode())
    with serve(good) as api:
        result = with_model(api, notes)
        assert "nothing to shorten" in with_model(api, notes).stdout
    assert result.output.startswith("The text will be sent to model-from-config")
    assert notes.read_bytes() == good(ORIGINAL).replace("\n", "\r\n").encode()
    assert [request["model"] for request in api.requests] == ["model-from-config"]
    assert "with `pytest the suite` before" in api.messages[0]
    for block in ("description", "echo"):
        assert block not in json.dumps(api.requests)


def test_a_line_means_its_newest_model(notes):
    with serve(good) as api:
        assert "lists no haiku model" in with_model(api, "--model", "haiku", notes).stderr
        with_model(api, "--model", "sonnet", notes)
    assert [request["model"] for request in api.requests] == ["claude-sonnet-9"]


def test_a_repeated_point_may_be_merged(notes):
    notes.write_text("- Never edit `dist/`.\n- Use tabs.\n- Remember, do not edit `dist/`.\n")
    with serve(lambda text: text.rpartition("\n")[0]) as api:
        with_model(api, notes)
    assert notes.read_text() == "- Never edit `dist/`.\n- Use tabs.\n"


def test_a_fence_around_the_reply_is_removed(notes):
    with serve(lambda text: f"```markdown\n{good(text)}\n```\n") as api:
        with_model(api, "--model", "other", notes)
    assert (notes.read_bytes(), api.requests[0]["model"]) == (good(ORIGINAL).encode(), "other")


def test_each_repair_names_what_is_wrong(notes):
    mistakes = (lambda t: good(t).replace("[#2]", ""), lambda t: good(t).replace("Never p", "P"))
    with serve(*mistakes, good) as api:
        assert with_model(api, notes).exit_code == 0
    assert "[#2] is missing" in api.messages[1]
    assert "a negation was lost or added near line 4" in api.messages[2]
    assert notes.read_bytes() == good(ORIGINAL).encode()


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda text: "", "empty"),
        (lambda text: text.replace("branch", "branch of the project"), "longer"),
        (lambda text: "Here is the compressed file:\n\n" + good(text), "chatter"),
        (lambda text: good(text)[:200], "missing"),
        (lambda text: good(text).replace("[#2]", "[#2] [#2]"), "doubled"),
        (lambda text: good(text).replace("pytest the", "pytest"), "inline code"),
        (lambda text: good(text).replace("30", "3"), "number"),
    ],
)
def test_a_bad_result_is_refused_after_two_repairs(notes, reply, reason):
    with serve(reply) as api:
        result = with_model(api, notes)
    assert (result.exit_code, len(api.requests), notes.read_bytes()) == (1, 3, ORIGINAL.encode())
    assert reason in result.stderr


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"stop_reason": "max_tokens"}, "truncated"), ({"status": 404}, "no such model")],
)
def test_a_failed_request_is_refused(notes, options, reason):
    with serve(good, **options) as api:
        result = with_model(api, notes)
    assert (result.exit_code, notes.read_bytes()) == (1, ORIGINAL.encode())
    assert reason in result.stderr


def test_a_long_file_goes_in_parts(notes, monkeypatch):
    monkeypatch.setattr(model, "_PART_SIZE", 150)
    with serve(good) as api:
        assert with_model(api, notes).exit_code == 0
    assert len(api.requests) > 2
    assert notes.read_bytes() == good(ORIGINAL).encode()


def test_with_no_way_to_a_model(notes, tmp_path):
    result = compress(notes, env={"PATH": str(tmp_path)})
    assert result.exit_code == 1
    assert "needs ANTHROPIC_API_KEY, or `claude` on PATH" in result.stderr
