"""Escapes and carriage returns that a failed test compares are its data."""

import pytest

from cavefilter.engine.filtering.cleaning import clean_lines
from tests.support.pytest_runs import pytest_output


@pytest.mark.parametrize("colour", ["no", "yes"])
def test_pytests_two_values_differ_visibly(tmp_path, colour):
    source = r'def test_a(): assert "x\x1b[0m" == "\x1b[31mx"'
    text = "\n".join(clean_lines(pytest_output(tmp_path, source, f"--color={colour}")))
    assert "- ␛[31mx" in text
    assert "+ x␛[0m" in text
    assert "\x1b" not in text
    assert "\nE   AssertionError: assert" in text


@pytest.mark.parametrize(
    ("raw", "visible"),
    [
        ("--- FAIL: T\n    a_test.go:3: got \x1b[1mx, want x", "got ␛[1mx, want x"),
        ("--- FAIL: T\n    a_test.go:3: got 50%\rdone, want done", "got 50%␍done, want"),
        ("--- FAIL: T\n    a_test.go:3: got:\n        a\r\n        want:\n        a\n", "  a␍\n"),
        ("FAIL: test_a (m.T)\nAssertionError: differ\n- \x1b[1mx\n+ x", "- ␛[1mx\n+ x"),
        ("assertion `left == right` failed\n  left: \x1b[1mx\n right: x", "left: ␛[1mx"),
        (' FAIL  a.js\n\n    Expected: "x"\n    Received: "\x1b[1mx"', 'Received: "␛[1mx"'),
        ("FAIL a\r\nE   - a\rb\r\nE   + ab\r\n", "E   - a␍b\nE   + ab"),
    ],
)
def test_in_any_runners_message(raw, visible):
    assert visible in "\n".join(clean_lines(raw))


def test_a_runners_own_colours_go():
    raw = "\x1b[31mFAIL\x1b[0m a.js\n  Expected: \x1b[32m1\x1b[0m\n  Received: \x1b[31m2\x1b[0m"
    assert clean_lines(raw) == ["FAIL a.js", "  Expected: 1", "  Received: 2"]


@pytest.mark.parametrize(
    "raw",
    [
        "\x1b[32mDownload\x1b[0m assert-plus\n\x1b[32mDownload\x1b[0m jsprim",
        'Warning: Check block assertion failed\n  \x1b[32m+\x1b[0m id = "a"',
        "12:00:01 \x1b[31mFAILED\x1b[0m a\n12:00:01 expected \x1b[1m1\x1b[0m\n\x1b[2mat\x1b[0m",
    ],
)
def test_colour_beside_a_word_of_comparison_is_only_colour(raw):
    assert "␛" not in "".join(clean_lines(raw))
