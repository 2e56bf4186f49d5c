"""Parity where it depends on the session: trust, launch flags, aliases, worktrees, recall."""

import re
import shlex
import shutil

import pytest

from tests.support import product
from tests.support.parity import World, compare, wrapped


def test_settings_given_at_launch_count(tmp_path):
    settings = '{"permissions": {"allow": ["Bash(pytest)"], "ask": ["Bash(git status)"]}}'

    outcomes = compare(tmp_path, ["pytest", "git status", "ls"], args=["--settings", settings])

    assert wrapped(outcomes) == {"ls"}
    assert outcomes["git status"].verdict == "asked"


@pytest.mark.parametrize("loaded_indirectly", [False, True])
def test_aliases_and_functions_still_run(tmp_path, loaded_indirectly):
    def prepare(world):
        definitions = "alias ls='echo aliased'\ntree() { echo mine; }\n"
        world.write("home/more.sh", definitions)
        world.write("home/.bashrc", ". ~/more.sh\n" if loaded_indirectly else definitions)

    outcomes = compare(tmp_path, ["ls", "tree", "ls sub", "git status"], prepare)

    assert [each.text for each in outcomes.values()][:3] == ["aliased", "mine", "aliased sub"]
    assert wrapped(outcomes) == {"git status"}


def test_what_only_interactive_shells_define_does_not_hold_back_the_first_call(tmp_path):
    def prepare(world):
        guard = "case $- in\n    *i*) ;;\n      *) return;;\nesac\n"
        world.write("home/.bashrc", f"{guard}alias ls='echo aliased' tree='echo aliased'\n")

    outcomes = compare(tmp_path, ["ls", "tree | cat"], prepare)

    assert wrapped(outcomes) == {"ls"}
    assert "aliased" not in outcomes["tree | cat"].text


@pytest.mark.needs("zsh")
def test_under_zsh(tmp_path):
    def prepare(world):
        world.write("home/.zshrc", "alias ls='echo aliased'\ntree() { echo mine; }\n")
        world.write("home/.claude/settings.json", {"permissions": {"deny": ["Bash(git show:*)"]}})

    commands = ["git status", "ls", "tree", "git log --oneline -1 && git diff"]
    commands += ["git show", "git log nothing", "cd sub && git status"]
    outcomes = compare(tmp_path, commands, prepare, env={"SHELL": shutil.which("zsh")})

    assert [outcomes[command].text for command in ("ls", "tree")] == ["aliased", "mine"]
    assert wrapped(outcomes) == {commands[0], commands[3], "git log nothing"}
    assert "git add" not in outcomes["git status"].text


def test_a_function_from_a_session_start_hook_still_runs(tmp_path):
    def prepare(world):
        command = "echo 'function tree { echo mine; }' >> \"$CLAUDE_ENV_FILE\""
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
        world.write("home/.claude/settings.json", {"hooks": hooks})

    outcomes = compare(tmp_path, ["tree", "ls"], prepare)

    assert outcomes["tree"].text == "mine"
    assert wrapped(outcomes) == {"ls"}


def test_git_in_a_folder_shaped_like_a_bare_repository_still_asks(tmp_path):
    def prepare(world):
        (world.project / ".git").rename(world.root / "moved")

    outcomes = compare(tmp_path, ["git status", "ls"], prepare, cwd="project/shaped")

    assert outcomes["git status"].verdict == "asked"
    assert wrapped(outcomes) == {"ls"}


def test_nothing_is_wrapped_in_the_clients_own_worktree(tmp_path):
    outcomes = compare(tmp_path, ["git status", "ls"], args=["--worktree", "isolated"])

    assert [each.ran_as for each in outcomes.values()] == ["git status", "ls"]


def test_nothing_is_wrapped_in_a_linked_worktree(tmp_path):
    def prepare(world):
        product.git(world.project, "worktree", "add", "-q", "../linked")

    assert not wrapped(compare(tmp_path, ["git status", "ls"], prepare, cwd="linked"))


def test_a_copied_rewrite_gains_nothing(tmp_path):
    world = World(tmp_path)
    world.write("home/.claude/settings.json", {"permissions": {"deny": ["Bash(git push:*)"]}})
    world.install()
    program = shlex.quote(product.CAVEFILTER)
    live = f"CAVEFILTER_CALL=main.1.11 {program}"
    verdicts = {
        f"true || ( git status ); {live} git status": "allowed",
        f"true || ( git status ); {live} git push": "denied",
        f"true || {{ git status; }}; {live} git push": "denied",
        f"true || ( git status ); {live} pytest": "asked",
        f"{live} git push": "denied",
        f"timeout 5 {program} --no-compact -- git push": "denied",
    }

    outcomes = world.run(list(verdicts))

    assert {command: each.verdict for command, each in outcomes.items()} == verdicts


@pytest.mark.parametrize(
    ("permissions", "mode", "verdict"),
    [
        ({}, "default", "allowed"),
        ({"deny": ["Bash(grep:*)", "Read(./.env)"]}, "dontAsk", "allowed"),
        ({"ask": ["Bash(cavefilter recall:*)"]}, "default", "asked"),
        ({"deny": ["Bash(cavefilter:*)"]}, "default", "denied"),
    ],
)
def test_a_lone_recall_runs_unasked_off_path_unless_a_rule_says_otherwise(
    tmp_path, permissions, mode, verdict
):
    world = World(tmp_path)
    world.write("home/.claude/settings.json", {"permissions": permissions})
    world.install()
    for number in range(600):
        world.write(f"project/sub/file{number}.txt", f"needle in line {number} of many lines\n")
    search = product.run(
        "grep", "-r", "needle", "sub", cwd=world.project, env={"HOME": str(world.home)}
    )
    key = re.search(rb"recall ([0-9a-f]+)\]", search.stdout)[1].decode()
    recalls = [
        f"cavefilter recall {key} --grep 'line 599\\b'",
        f"'{world.home}/.local/share/cavefilter/bin'/cavefilter recall {key} --grep 'line 599 '",
    ]
    chained = f"cavefilter recall {key} && touch x"

    outcomes = world.run([*recalls, chained], mode=mode)

    assert [outcomes[each].verdict for each in recalls] == [verdict, verdict]
    assert outcomes[chained].verdict != "allowed"
    if verdict == "allowed":
        assert all("sub/file599.txt:needle" in outcomes[each].text for each in recalls)
