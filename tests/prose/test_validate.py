import pytest

from cavefilter.prose.compress.masks import mark_problems
from cavefilter.prose.compress.validate import problems
from tests.prose.sample import COMPRESSED, ORIGINAL


def test_a_good_result_has_no_problems():
    assert problems(ORIGINAL, COMPRESSED) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("the notes for", "notes for", "front matter"),
        ("# The project", "# Project", "heading"),
        ("## A list", "### A list", "heading"),
        ("echo the answer", "echo answer", "code block"),
        ("```sh", "```", "code block"),
        ("the indented", "indented", "code block"),
        ("pytest the suite", "pytest", "inline code"),
        ("com/the/a", "com/a", "URL"),
        ("com/manual", "com/man", "URL"),
        ("src/a/the.py", "the.py", "path"),
        (" and @docs/the-rules.md", "", "path"),
        ("  1. Edit", "- Edit", "list"),
        ("- [ ] Do", "  Do", "list"),
        ("| api  | Serves requests for client |\n", "", "table"),
        ("Serves requests for client", "", "dropped"),
        ("30 seconds", "3 seconds", "number"),
        ("30 seconds", "30 minutes", "unit"),
        ("Never push", "Push", "negation"),
        ("Run tests", "Don't run tests", "negation"),
        ("Run tests", "Only run tests", "only"),
        ("See [the manual]", "Here is the compressed file.\n\nSee [the manual]", "chatter"),
        ("build breaks.", "build breaks.\n\nAnything further needing attention today?", "chatter"),
        (COMPRESSED[COMPRESSED.index("| Name") :], "", "truncated"),
        (COMPRESSED, " \n", "empty"),
        ("Run tests", "Run" + " tests" * 40, "longer"),
    ],
)
def test_each_kind_of_damage_is_named(old, new, expected):
    assert old in COMPRESSED
    assert expected in " ".join(problems(ORIGINAL, COMPRESSED.replace(old, new)))


@pytest.mark.parametrize(
    ("before", "after", "is_accepted"),
    [
        ("You must not ever push to main.", "Never push to main.", True),
        ("Please wait for two seconds.", "Wait 2s.", True),
        ("Run the tests.\n\nThen run the linter.", "Run tests, then linter.", True),
        ("Please use spaces, and not tabs.", "Use tabs, not spaces.", False),
        ("Bitte niemals auf main pushen.", "Auf main pushen.", False),
        ("请不要推送到主分支。", "推送到主分支。", False),
        ("Set the offset to -5 here.", "Set offset to 5.", False),
        ("Run tests.\n\nDeploy from release branches after review.", "Run tests.", False),
        ("Please always run all of the tests.", "Sure! Run tests.", False),
    ],
)
def test_rewording(before, after, is_accepted):
    assert (problems(before, after) == []) == is_accepted


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("⟦0⟧ ⟦1⟧", []),
        ("⟦0⟧", ["the mark ⟦1⟧ is missing"]),
        ("⟦0⟧ ⟦1⟧ ⟦1⟧", ["the mark ⟦1⟧ is doubled"]),
        ("⟦0⟧ ⟦1⟧ ⟦9⟧", ["the mark ⟦9⟧ was invented"]),
        ("⟦1⟧ ⟦0⟧", ["the mark ⟦0⟧ is out of order"]),
        ("⟦0⟧ ⟦1⟧ ⟦2", ["a mark is damaged"]),
    ],
)
def test_marks(after, expected):
    assert mark_problems("the ⟦0⟧ and ⟦1⟧", after) == expected
