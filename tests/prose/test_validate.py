import pytest

from cavefilter.prose.compress.masks import mask, misplaced_placeholders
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
        ("com/manual", "com/man", "definition"),
        ("the disk is full", "disk full", "quotation"),
        ("[the manual]", "[manual]", "URL"),
        ("src/a/the.py", "the.py", "path"),
        (" and @docs/the-rules.md", "", "path"),
        ("  1. Edit", "- Edit", "list"),
        ("- [ ] Do", "  Do", "list"),
        ("| api  | Serves the requests for a client |\n", "", "table"),
        ("Serves the requests for a client", "", "dropped"),
        ("30 seconds", "3 seconds", "number"),
        ("30 seconds", "30 minutes", "unit"),
        ("Never push", "Push", "negation"),
        ("Run the", "Don't run the", "negation"),
        ("Run the", "Only run the", "only"),
        ("See [the manual]", "Here is the compressed file.\n\nSee [the manual]", "chatter"),
        (
            "when the build breaks.",
            "now.\n\nAny more old work due today?",
            "chatter",
        ),
        (COMPRESSED[COMPRESSED.index("| Name") :], "", "truncated"),
        (COMPRESSED, " \n", "empty"),
        ("Run the", "Run" + " tests" * 40, "longer"),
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
        (
            "- Never edit `a`.\n- Use tabs.\n- Do not edit `a`.",
            "- Never edit `a`.\n- Use tabs.",
            True,
        ),
        ("- Run `a` on Linux.\n- Run `a` on macOS.", "- Run `a` on Linux and macOS.", True),
        ("Wait 5 s for `a`.\n\nAgain, wait 5 s for `a`.", "Wait 5 s for `a`.", True),
        ("- Run `a` on Linux.\n- Run `a` on macOS.", "- Run `a` on Linux.", False),
        ("- Never edit `a`.\n- Never edit `b`.", "- Never edit `a`.", False),
        ("- Run `a` on Linux.\n- Run `a`.", "- Run `a` on Linux.", False),
        ("- Turn it on.\n- Turn it off.", "- Turn it on.", False),
        ("- Lint before tests.\n- Tests before lint.", "- Lint before tests.", False),
        ("Never push. Never merge.", "Never push.", False),
        ("Wait 5 s for login. Wait 5 s for logout.", "Wait 5 s for login.", False),
        ("1. Run `a`.\n1. Edit.\n1. Run `a`.", "1. Run `a`.\n1. Edit.", False),
        ("# A\n\n- Run `a`.\n# B\n\n- Go.\n- Run `a`.", "# A\n\n- Run `a`.\n# B\n\n- Go.", False),
        ("Please _never_ push.", "Push.", False),
        ("Please always run all of the tests.", "Sure! Run tests.", False),
        ("Never write utilize when you mean use.", "Never write use when you mean use.", False),
        ("In docs, prefer start to commence.", "Prefer start to start.", False),
        ("Please use tabs. Utilize the linter.", "Use tabs. Use linter.", True),
        ("You can simply not run it.", "You can not run it.", False),
        ("You could just not push.", "You couldn't push.", False),
        ("You can simply not run the tests.", "Can simply not run tests.", True),
    ],
)
def test_rewording(before, after, is_accepted):
    assert (problems(before, after) == []) == is_accepted


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("[#1] [#2]", []),
        ("[#1]", ["[#2] is missing"]),
        ("[#1] [#2] [#2]", ["[#2] is doubled"]),
        ("[#1] [#2] [#9]", ["[#9] was invented"]),
        ("[#2] [#1]", ["[#1] is out of order"]),
    ],
)
def test_stand_ins(after, expected):
    masked = mask("Run `a` as in [#2] here.\n\n```\nb\n```")
    assert masked.text == "Run `a` as in [#1] here.\n\n[#2]"
    assert misplaced_placeholders(masked.text, after) == expected


def test_the_markup_of_other_formats_stays():
    assert problems("Please add it. % the note", "Add it. % the note", ".tex") == []
    assert problems("Please add it. % the note", "Add it. % note", ".tex")


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        *[("deployAll", new) for new in ("deploy all", "deployall", "DeployAll", "deployOne", "")],
        ("deploy_all", "deploy all"),
        ("app.config.load", "app config"),
        ("HttpClient", "HTTP client"),
        ("DEBUG", "debug"),
        ("utf8mb4", "utf8 mb4"),
        ("EC2", "S2"),
        ("deploy-prod", "deploy prod"),
        ("db:migrate", "db migrate"),
        ("reload()", "reload"),
        ("_private", "private"),
        ("__init__", "init"),
        ("C++", "C"),
    ],
)
def test_an_unquoted_identifier_stays_each_time(name, changed):
    original = f"Please make sure to use {name} first. After that, you should use {name} again."
    assert problems(original, f"Use {name} first. Then use {name} again.") == []
    assert problems(original, f"Use {name} first. Then use {changed} again.")


def test_identifiers_keep_their_order_and_none_is_invented():
    original = "Please run buildAll before you run deployAll."
    assert "identifier" in problems(original, "Run deployAll before buildAll.")[0]
    assert "identifier" in problems(original, "Run buildAll before deployAll, testAll.")[0]


def test_capitals_for_emphasis_are_no_identifier():
    assert problems("IMPORTANT: you MUST NEVER push to main.", "Never push to main.") == []
