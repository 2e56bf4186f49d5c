import base64
import json

import pytest

from cavefilter.filters.base import Output
from cavefilter.filters.content import github_actions
from cavefilter.filters.content.github_markdown import Cleaner
from tests.filters.spans import FILTERS

github_text = FILTERS["gh-text"]
json_text = FILTERS["json"]

API = "https://api.github.com/repos/example/shop"
SIGN = "<!-- This is an auto-generated comment by a bot -->"
COMMENT = {
    "id": 1,
    "node_id": "PRRC_1",
    "url": f"{API}/pulls/comments/1",
    "html_url": "https://github.com/example/shop/pull/7",
    "user": {"login": "dev", "id": 5, "gravatar_id": "", "repos_url": f"{API}/repos"},
    "diff_hunk": "@@ -0,0 +1,30 @@\n" + "\n".join(f"+line {n}" for n in range(1, 31)),
    "original_start_line": 21,
    "original_line": 30,
    "body": "Fixed by rounding once, at the end. " * 4,
}


def answer(value, *commands, **options):
    output = Output([json.dumps(value)], commands or [("gh", "api", "x")], **options)
    (span,) = json_text.compact(output)
    return "\n".join(span.lines), span.cut


def test_a_comment_keeps_the_lines_that_it_is_on():
    text, cut = answer(COMMENT)
    assert "@@ -0,0 +1,30 @@\n[20 lines left out]\n+line 21\n" in text
    assert '"user":{"login":"dev"}' in text
    assert ("api.github.com" in text, COMMENT["html_url"] in text, cut) == (False, True, True)


def test_only_links_go_where_nothing_may_be_cut():
    text, cut = answer(COMMENT, may_cut=False)
    assert ("+line 1\n" in text, '"id":5' in text, "api.github" in text) == (True, True, False)
    assert not cut


def test_fields_that_jq_names_stay():
    text, _ = answer(COMMENT, ("gh", "api", "x"), ("jq", "{url, diff_hunk, user: .user | {id}}"))
    assert (COMMENT["url"] in text, "+line 1\n" in text, '"id":5' in text) == (True, True, True)


def test_the_body_that_was_sent_is_not_read_back():
    text, _ = answer(COMMENT, ("gh", "api", "x", "-f", "body=" + COMMENT["body"]))
    assert '"body":"[the 144 characters that were sent left out]"' in text


def test_a_user_that_was_asked_for_is_not_reduced():
    user = COMMENT["user"] | {"node_id": "U_5", "bio": "x" * 200}
    assert '"bio"' in answer(user)[0]
    assert '"bio"' in answer({"items": [user]})[0]


def test_other_services_json_is_not_pruned():
    other = json.loads(json.dumps(COMMENT).replace("api.github.com", "api.example.com"))
    text, cut = answer(other, ("curl",))
    assert ("repos_url" in text, cut) == (True, False)


def test_file_contents_are_decoded():
    source = "def total(lines):\n    return sum(lines)\n" * 8
    content = base64.encodebytes(source.encode()).decode()
    assert f'(decoded):"""\n{source}"""' in answer({"content": content, "encoding": "base64"})[0]


def test_a_bots_markup_goes_and_its_code_and_locations_stay():
    body = [
        "<!-- DESCRIPTION START -->",
        "Use `<div>` here. [![passing](https://example.com/b.svg)](https://example.com)",
        "<!-- LOCATIONS START",
        "cart.py#L4-L6",
        "LOCATIONS END -->",
        '<div><a href="https://example.com/open"><img alt="Fix" src="f.png"></a></div>',
        "",
        "```html",
        "<div><!-- keep --></div>",
        "",
        "",
        "```",
    ]
    cleaner = Cleaner(may_cut=False)
    assert cleaner.cleaned(body) == [
        "Use `<div>` here. passing",
        "",
        "cart.py#L4-L6",
        "",
        *body[7:],
    ]
    assert not cleaner.cut


def test_a_persons_text_changes_only_as_a_cut():
    body = ["<!-- Say why, please. -->", "The <div> is too wide.", "", "", "<details>", "log"]
    assert Cleaner(may_cut=False).cleaned(body) == body
    cleaner = Cleaner(may_cut=True)
    assert cleaner.cleaned(body) == ["The <div> is too wide.", "", "", "log"]
    assert (cleaner.cut, cleaner.notes()) == (True, ["[1 HTML comment and markup left out]"])


def test_a_closing_prompt_keeps_findings_that_are_nowhere_else():
    prompt = ["```", "Inline comments:", "- fix a", "---", "Nitpick comments:", "- fix b", "```"]
    assert Cleaner(True).cleaned([*prompt, SIGN])[:7] == prompt
    result = Cleaner(True).cleaned(["<summary>Nitpick comments (1)</summary>", *prompt, SIGN])
    assert result[2:6] == [*prompt[1:4], "[2 lines that restate the above left out]"]


def test_a_repeated_paragraph_points_back():
    paragraph = "This review was made by a program, which can be wrong. " * 3
    cleaner = Cleaner(False)
    assert cleaner.cleaned([SIGN, paragraph]) == [paragraph]
    assert cleaner.cleaned([SIGN, paragraph])[0].endswith("which can be [… as above]")


def test_markdown_files_are_left_alone():
    lines = ["<details>", "<summary>More</summary>", SIGN, "</details>"]
    for command in (
        ("gh", "api", "repos/a/b/contents/README.md"),
        ("gh", "repo", "view"),
        ("tool",),
    ):
        assert github_text.compact(Output(lines, [command])) == []


def test_watching_checks_shows_the_last_state_of_each():
    link = "https://github.com/example/shop/actions/runs/1/job/2"
    lines = []
    for state in ("pending", "pending", "fail"):
        lines += ["Refreshing checks status every 10 seconds. Press Ctrl+C to quit.", ""]
        lines += [f"lint\t{state}\t0\t{link}\t"]
    (span,) = github_actions.checks(Output(lines))
    assert span.lines == [f"lint\tfail\t0\t{link}", "[2 earlier states left out]"]


def test_run_logs_keep_a_failure_of_the_set_up():
    steps = ["##[group]Fetching the repository", "remote: Counting", "fatal: no such ref"]
    lines = [f"build\tCheckout\t2026-03-02T10:00:0{n}.1234567Z {s}" for n, s in enumerate(steps)]
    (span,) = github_actions.run_log(Output(lines))
    assert span.lines == [
        "== build / Checkout, 2026-03-02 10:00:00 to 10:00:02 UTC",
        "fatal: no such ref",
        "[2 lines of runner set-up and clean-up left out]",
    ]


def test_a_file_viewed_beside_a_pull_request_stays_exact():
    readme = ["[![CI](https://img.shields.io/ci.svg)](https://example.com/ci)", "<!-- toc -->"]
    view = ("gh", "pr", "view")
    assert github_text.compact(Output(readme, [view]))
    assert not github_text.compact(Output(readme, [view, ("git", "show", "HEAD:README.md")]))


def test_markup_that_is_never_closed_keeps_its_text():
    lines = [SIGN, *["<details><summary>Tips</summary>"] * 5000, "x " + "`" * 19_000]
    assert Cleaner(True).cleaned(lines) == [*["Tips"] * 5000, lines[-1]]


def of_a_bot(*lines):
    return Cleaner(may_cut=False).cleaned(["<!-- This is an auto-generated comment -->", *lines])


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("It takes 10<sup>3</sup> steps", "It takes 10^3 steps"),
        ("1&nbsp;2 and <b>un</b>safe", "1 2 and unsafe"),
        ("<summary>Line 1</summary><p>2 issues</p>", "Line 1 2 issues"),
        ('<a href="https://example.com"><img alt="Gate failed" src="x.svg"></a>', "Gate failed"),
        ("![ci](https://img.shields.io/badge/ci-failing-red)", None),
        ("![ci](https://img.shields.io/badge/ci-passing-green)", "ci"),
    ],
)
def test_dropping_markup_changes_no_meaning(raw, shown):
    assert of_a_bot(raw) == [shown or raw]


def test_a_repeated_paragraph_is_not_mistaken_for_one_that_opens_alike():
    opening = "This call can raise when the connection to the database is lost, and so it "
    retry, never = (opening + end for end in ("should be tried again.", "must never be repeated."))
    lines = [f"{text} See the guide." for text in (retry, never, retry, retry)]
    shown = of_a_bot(*lines)
    assert shown[:3] == lines[:3]
    assert shown[3].endswith("[… as above]")
