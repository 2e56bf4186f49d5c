"""The decision for each kind of command. The real client judges it in tests/client."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cavefilter
from cavefilter.agents.claude_code.permissions import aliases, settings_files
from cavefilter.agents.claude_code.protocol import parse
from cavefilter.base import places
from cavefilter.config import Config
from cavefilter.hook import rewrite
from cavefilter.shell import prefix
from tests.support import product
from tests.support.parity import World
from tests.support.product import hook

pytestmark = pytest.mark.posix("commands are not rewritten on Windows")

OWN = "'/opt/my tools'/cavefilter"
OURS = f"CAVEFILTER_CALL=T {OWN}"
BYPASS = "bypassPermissions"


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path)
    world.write("home/.claude/settings.json", {"permissions": {"allow": ["Bash(pytest:*)"]}})
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.setattr(places, "own_command", lambda: OWN)
    monkeypatch.setattr(settings_files, "MANAGED_FOLDER", str(tmp_path / "managed"))
    monkeypatch.setattr(aliases, "_SYSTEM_FOLDER", str(tmp_path / "etc"))
    return world


def event(world, command, mode="default", **fields):
    tool_input = {"command": command, **fields}
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": tool_input}
    return {"cwd": str(world.project), "permission_mode": mode, **call}


def decide(world, command, mode="default", config=None, **fields):
    return rewrite.decide(parse(event(world, command, mode, **fields)), Config(config), "T")


@pytest.mark.parametrize(
    "template",
    [
        "@git status",
        "  @git  log --format='%h %s' -n 3 2>&1 ",
        "@git status&&@git diff; @ls 'sub'",
        "@git log --grep='a|b' || @tree -L 2 2>/dev/null",
    ],
)
def test_the_prefix_is_inserted_and_nothing_else_changes(world, template):
    original = template.replace("@", "")

    decision = decide(world, original)

    live = template.replace("@", f"{OURS} ")
    copy = original.strip().replace("diff; ", "diff && ")
    assert decision.command == f"true || ( {copy} ); {live}"
    assert (decision.wrapped, decision.allow, decision.no_compact) == (True, True, False)
    assert prefix.without(decision.command)[0] == original


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("git diff > fix.patch", "redirection"),
        ("rg TODO src | wc -l", "pipe"),
        ('n=$(git status --short); echo "$n"', "expansion"),
        ("echo 'x && git log'", "not a read-only"),
        ("git status 2>&1; case a in a) echo y;; esac", "keyword"),
        ("cat <<E\nls -la\nE", "here-document"),
        ("ls() { echo mine; }; ls", "subshell"),
        ("git status && rm -r x", "not a read-only"),
        ("git status 'unclosed", "not understood"),
        ("sudo ls", "not a read-only"),
        ("find . -name a -exec wc -c '+' +", "not a read-only"),
        ("grep -h -m1 a f g", "not a read-only"),
        ("git diff --exit-code", "not a read-only"),
        ("git diff a.txt ../outside/secret.txt", "outside the project"),
        ("ls && git diff", "status 1"),
        ("git push", "not a read-only"),
        ("pytest", "not a read-only"),
        ("git diff --no-compact", "not a read-only"),
        ("CAVEFILTER_CALL=x git status", "not a read-only"),
        ("cd sub && git status", "not a read-only"),
        ("ls ..", "outside the project"),
        ("pytest " + "x " * 2000, "too long"),
        ("", "no program"),
    ],
)
def test_left_alone_even_where_permissions_are_bypassed(world, command, reason):
    decision = decide(world, command, BYPASS)

    assert (decision.command, decision.allow, decision.wrapped) == (None, False, False)
    assert reason in decision.reason


@pytest.mark.parametrize(
    "command",
    [
        *("ls ..", "ls link", "ls link/../sub", "ls /", "ls ~", "ls *", "ls .git", "'ls'", "./ls"),
        *("git log --output=f", "git log -n2", "git log --format=%GS", "git branch new"),
        *("git -C sub status", "cd sub && git status", "cd sub; pytest", "cd link && pytest"),
        *("CI=1 git status", "FOO=1 pytest", "CI='1' pytest", "cd sub && CI=1 pytest"),
        *("git log --pretty=mine", "pytest '&=x'", "cd . && pytest && ls", "cd sub && pytest a!"),
        *("git status;", "git status\n", "pytest --rootdir=..", "make test"),
    ],
)
def test_what_the_client_might_ask_about_is_never_approved(world, command):
    decision = decide(world, command)

    assert (decision.command, decision.allow) == (None, False)


@pytest.mark.parametrize(
    ("mode", "expected", "allow"),
    [
        ("acceptEdits", ["ls"], True),
        ("dontAsk", ["ls"], True),
        ("auto", ["ls"], True),
        (BYPASS, ["ls"], False),
        ("plan", [], False),
        ("novel", [], False),
        (None, [], False),
    ],
)
def test_modes(world, mode, expected, allow):
    decisions = {each: decide(world, each, mode) for each in ("ls", "pytest", "make test")}

    assert [each for each, decision in decisions.items() if decision.wrapped] == expected
    assert decisions["ls"].allow == allow


@pytest.mark.parametrize(
    "options",
    [
        {"config": {"hook.rewrite": False}},
        {"config": {"exclude": ["git status"]}},
        {"run_in_background": True},
        {"dangerouslyDisableSandbox": True},
    ],
)
def test_config_and_call_can_turn_wrapping_off_but_not_unwrapping(world, options):
    assert decide(world, "git status", **options).command is None
    assert decide(world, "cavefilter git status", **options).command == "git status"


@pytest.mark.parametrize(
    ("arguments", "is_approved"),
    [
        ("3f9a1c07", True),
        ("3f9a1c07 --grep 'a|b$' --lines 1-3 2>&1", True),
        ('--earlier "two words"', True),
        *((tail, False) for tail in ("a; rm x", "a | iex", "(rm x)", '"$(rm x)"', "a > f", "@b")),
        *((tail, False) for tail in ("'a’; rm x; ‘'", '"a`"; rm x"', "a\nrm x", "'a")),
    ],
)
def test_in_powershell_only_a_plain_recall_is_approved(world, monkeypatch, arguments, is_approved):
    monkeypatch.setattr(places, "marker_command", lambda: "cavefilter")
    call = {**event(world, f"cavefilter recall {arguments}"), "tool_name": "PowerShell"}
    decision = rewrite.decide(parse(call), Config(), "T")
    assert (decision.allow, decision.command) == (is_approved, None)


def test_windows_is_left_alone(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        decision = decide(world, "git status")
    assert decision.command is None


@pytest.mark.parametrize("rule", ["Bash(cavefilter:*)", "Bash(true)", "Bash(*my tools*)"])
def test_a_rule_against_our_own_words_does_not_become_a_refusal(world, rule):
    world.write("home/.claude/settings.json", {"permissions": {"deny": [rule]}})
    assert decide(world, "git status").command is None


@pytest.mark.parametrize(
    ("typed", "plain", "no_compact"),
    [
        ("cavefilter git push --force", "git push --force", False),
        (f"A=1 {OURS} -- git push | ~/bin/cavefilter wc", "A=1 git push | wc", False),
        ("python3 -m cavefilter cavefilter rm x", "rm x", False),
        ("env A=1 cavefilter rm x", "env A=1 rm x", False),
        ("cavefilter -- doctor", "doctor", False),
        (f"true || ( git status ); {OURS} rm x", "rm x", False),
        ("cavefilter --no-compact git status", "git status", True),
        ("cavefilter git diff --no-compact HEAD", "git diff HEAD", True),
        ("cavefilter git diff -- a.txt --no-compact | head", "git diff -- a.txt | head", True),
        ("cavefilter mytool --no-compact", "mytool --no-compact", False),
        ("CAVEFILTER_DISABLE=1 cavefilter ls", "CAVEFILTER_DISABLE=1 ls", True),
    ],
)
def test_a_typed_prefix_is_taken_out_and_nothing_is_approved(world, typed, plain, no_compact):
    decision = decide(world, typed)

    assert (decision.command, decision.no_compact) == (plain, no_compact)
    assert not (decision.allow or decision.wrapped)


@pytest.mark.parametrize(
    "command", ["cavefilter gain", "cavefilter --help", "ls | cavefilter pipe", "which cavefilter"]
)
def test_our_own_subcommands_are_the_clients_to_judge(world, command):
    assert decide(world, command).command is None


def test_rewriting_a_rewrite_changes_nothing(world):
    once = decide(world, "git status && ls").command
    assert decide(world, once).command == once


@pytest.mark.parametrize("name", ["cavefilter", OWN, "/elsewhere/cavefilter"])
def test_a_lone_recall_is_approved_and_runs_this_installation(world, name):
    decision = decide(world, f"{name} recall 3f9a1c07 --grep 'a|b'", config={"hook.rewrite": False})

    assert decision.allow
    assert decision.command.endswith(f" ); {OURS} recall 3f9a1c07 --grep 'a|b'")
    assert decide(world, decision.command).command.endswith(f"{OURS} recall 3f9a1c07 --grep 'a|b'")


@pytest.mark.parametrize(
    "tail", ["; rm x", " > f", " | sh", " $(rm x)", " & rm x", "\nrm x", " *", " `rm x`"]
)
def test_a_recall_with_company_is_not_approved(world, tail):
    assert not decide(world, f"cavefilter recall 3f9a1c07{tail}").allow
    assert not decide(world, "LD_PRELOAD=x cavefilter recall 3f9a1c07").allow


@pytest.mark.parametrize(
    ("definition", "is_shadowed"),
    [
        ("alias -- git='hub'", True),
        ("alias 'git'='hub'", True),
        ("git () {\n\thub\n}", True),
        ("eval $'git () \\n{ \\n    hub\\n}' > /dev/null 2>&1", True),
        ("function git {\n hub\n}", True),
        ("alias -- true='false'", True),
        ("alias -- g='git'\nalias -- legit=x\n_git () {\n git=1\n}", False),
    ],
)
def test_the_clients_snapshot_tells_aliases_and_functions(world, definition, is_shadowed):
    world.write("home/.claude/shell-snapshots/snapshot.sh", f"{definition}\nexport PATH=/bin\n")
    assert decide(world, "git status").wrapped != is_shadowed


def test_a_snapshot_from_before_the_client_started_says_nothing(world, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    monkeypatch.setenv("SHELL", "/bin/zsh")
    world.write("home/.zshrc", "source $ZSH/oh-my-zsh.sh\n")
    world.write(f"home/.claude/sessions/{os.getpid()}.json", {"startedAt": 2_000_000})
    snapshot = world.write("home/.claude/shell-snapshots/snapshot.sh", "\nexport PATH=/bin\n")
    assert decide(world, "git status").wrapped

    os.utime(snapshot, (1000, 1000))
    assert "not known" in decide(world, "git status").reason


_INTERACTIVE_ONLY = "case $- in\n    *i*) ;;\n      *) return;;\nesac\n"


@pytest.mark.parametrize(
    ("bashrc", "reason"),
    [
        ("export EDITOR=vi", "read-only"),
        ('. "$HOME/.cargo/env"\n[ -f ~/.missing ] && . ~/.missing', "read-only"),
        (f'{_INTERACTIVE_ONLY}eval "$(dircolors -b)"\nalias git=hub', "read-only"),
        ("# source $ELSEWHERE", "read-only"),
        ("if [ -f ~/.aliases ]; then\n  . ~/.aliases\nfi", "is an alias"),
        ("source ~/.includes", "is an alias"),
        (f"if false; then\n{_INTERACTIVE_ONLY}fi\nalias git=hub", "is an alias"),
        ('eval "$(hub alias -s)"', "not known"),
        ("for file in ~/.bashrc.d/*; do . $file; done", "not known"),
        ('load() { source "$1"; }', "not known"),
        ("test -s ~/.x && \\. $NVM_DIR/nvm.sh", "not known"),
    ],
)
def test_before_the_first_snapshot_the_start_up_files_are_followed(
    world, monkeypatch, bashrc, reason
):
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    monkeypatch.setenv("SHELL", "/bin/bash")
    world.write("home/.bashrc", f"{bashrc}\n")
    world.write("home/.cargo/env", "export PATH=~/.cargo/bin:$PATH\n")
    world.write("home/.includes", ". ~/.includes\n. ${HOME}/.aliases\n")
    world.write("home/.aliases", "alias git=hub\n")
    world.write("home/.zshrc", "alias git=hub\n")
    assert reason in decide(world, "git status").reason


@given(st.lists(st.sampled_from([*" ;|'\"\n\0\ud800=/", "cavefilter ", "recall ", "ls ", "cd "])))
def test_no_text_raises_and_approval_comes_with_a_copy(world, pieces):
    decision = decide(world, "".join(pieces))
    assert not decision.allow or decision.command.startswith("true || ( ")


@pytest.mark.parametrize(
    "broken",
    [{}, {"tool_input": []}, {"tool_input": {"command": 1}}, {"cwd": None}, {"cwd": "/no"}],
)
def test_a_malformed_event_is_left_alone(world, broken):
    malformed = {**event(world, "ls"), **broken} if broken else {}
    assert hook(malformed) == {}


def test_git_status_is_decided_without_slow_imports(world):
    code = f"""
import sys
sys.path.append({str(Path(cavefilter.__file__).parents[1])!r})
from cavefilter.agents.claude_code.protocol import parse
from cavefilter.config import Config
from cavefilter.hook.rewrite import decide
assert decide(parse({event(world, "git status")!r}), Config(), "T").wrapped
print(*sorted({{"re", "json", "enum", "typing", "collections"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-ISc", code]) == b"\n"


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["git status"], "wrapped: it is read-only\ntrue || ( git status ); CAVEFILTER_CALL="),
        (["pytest"], "left alone: it is not a read-only form of git, ls or tree\n"),
        (["--mode", BYPASS, "git push"], "left alone: it is not a read-only form"),
        (["cavefilter rm x"], "unwrapped: it is not a read-only form of git, ls or tree\nrm x\n"),
        (
            ["cavefilter x \x1b[2J"],
            "unwrapped: it is not a read-only form of git, ls or tree\nx \\x1b",
        ),
    ],
)
def test_the_rewrite_command_explains(world, arguments, start):
    done = product.run("rewrite", *arguments, cwd=world.project)

    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode().startswith(start)
