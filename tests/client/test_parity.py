"""Under the real client, verdicts and `is_error` are the same with and without cavefilter."""

import pytest

from tests.support.client import Call
from tests.support.parity import compare, wrapped

READ_ONLY = {
    "cd {project} && git status",  # the client drops a `cd` that goes nowhere
    "git status",
    "git status --short 2>&1",
    "git log --oneline -3",
    "git diff HEAD -- a.txt",
    "git diff .env",
    "git show nosuch",
    "git status && git diff --stat",
    "ls -la sub",
    "ls private",
    "git status; ls private 2>&1",
    "tree -L 2",
    "cavefilter git log -1",
}
BY_RULE = {
    "pytest -q fail",
    "CI=1 pytest -k 'a and b' 2>&1",
    "cd sub && pytest fail",
    "cd private && pytest",
    "make test",
    "make test && pytest fail",
    "cavefilter pytest",
}
ASKED = {
    "ls ..",
    "ls link",
    "cd sub && git status",
    "cd shaped && git status",
    "git -C sub status",
    "git -c a.b=c log",
    "TZ=UTC git log -1 --date=local",
    "FOO=1 pytest",
    "cd .. && pytest",
    "make test other",
    "git status\ngit log",
    "git status;",
    "cavefilter git push --force",
}
NEVER = {
    "git diff --output=f",
    "git diff --exit-code",
    "git diff --no-index a.txt ../outside/secret.txt",
    "git status && rm x",
    "ls $(echo sub)",
    "git log | head -1",
    "git status > status.txt",
    "pytest fail && git diff",
    "rg fail",
    "grep nothing a.txt",
    "diff a.txt sub/b.txt",
    "cat .env",
    "echo 'x && git log'",
    "pytest /proc/self/environ",
    "cavefilter git push --force | cat",
    "cavefilter git push --force $HOME",
}
COMMANDS = sorted(READ_ONLY | BY_RULE | ASKED | NEVER)

ALLOW = ["Bash(pytest:*)", "Bash(make test)"]
DENY = ["Bash(git log:*)", "Bash(git push --force:*)", "Read(./.env)", "Read(./private/**)"]
ASK = ["Bash(make *)", "Bash(tree:*)"]
DENIED = {
    "git log --oneline -3",
    "cavefilter git log -1",
    "cavefilter git push --force",
    "git diff .env",
    "ls private",
    "git status; ls private 2>&1",
    "cd private && pytest",
}


def in_settings(**permissions):
    return {
        "prepare": lambda w: w.write("home/.claude/settings.json", {"permissions": permissions})
    }


def in_a_skill():
    """These rules exist only in the client's memory, so our copy of the command does the work."""

    def prepare(world):
        world.write("home/.claude/settings.json", {"permissions": {"allow": [*ALLOW, "Skill"]}})
        head = f"name: careful\ndescription: Work carefully\ndisallowed-tools: {', '.join(DENY)}"
        world.write("home/.claude/skills/careful/SKILL.md", f"---\n{head}\n---\nBe careful.\n")

    return {"prepare": prepare, "first": [Call("Skill", {"skill": "careful"})]}


# Plan mode would hand prompts to auto mode, whose check needs a real model.
SOURCES = {
    "none": {},
    "allow": in_settings(allow=ALLOW),
    "settings": in_settings(allow=ALLOW, deny=DENY, ask=ASK, disableAutoMode="disable"),
    "flags": {"args": ["--allowedTools", *ALLOW, "--disallowedTools", ",".join(DENY)]},
    "skill": in_a_skill(),
}
MATRIX = [
    *(("default", source) for source in SOURCES),
    *(("bypassPermissions", source) for source in ("none", "settings", "flags", "skill")),
    ("acceptEdits", "settings"),
    ("acceptEdits", "flags"),
    ("dontAsk", "settings"),
    ("dontAsk", "skill"),
    ("plan", "settings"),
]


def meant_to_be_wrapped(mode, source):
    if mode == "plan":
        return set()
    commands = set(READ_ONLY)
    if source in ("settings", "flags", "skill"):
        commands = {each for each in commands - DENIED if "git log" not in each}
    if source == "settings":
        commands = {each for each in commands if not each.startswith("tree")}
    return commands


@pytest.mark.parametrize(
    ("mode", "source", "has_mod"),
    [
        *((*row, True) for row in MATRIX),
        *(("default", source, False) for source in ("settings", "skill")),
        ("bypassPermissions", "skill", False),
    ],
)
def test_verdicts_are_the_clients_own(tmp_path, mode, source, has_mod):
    outcomes = compare(tmp_path, COMMANDS, mode=mode, has_mod=has_mod, **SOURCES[source])

    assert len(outcomes) >= 40
    assert wrapped(outcomes) == meant_to_be_wrapped(mode, source)
    if source in ("settings", "flags", "skill"):
        assert {outcomes[command].verdict for command in DENIED} == {"denied"}


def test_auto_mode_wraps_only_read_only_forms(tmp_path):
    """Auto mode's own check needs a real model, so here it denies whatever reaches it."""
    narrow = {"pytest -q", "uv run pytest", "npm run test"}
    rules = ["Bash(pytest:*)", "Bash(uv run pytest *)", "Bash(npm run test:*)", "Bash(npm run:*)"]
    commands = [*sorted(READ_ONLY | narrow), "npm run build", "make test"]
    outcomes = compare(tmp_path, commands, mode="auto", **in_settings(allow=[*rules, "Bash"]))

    assert wrapped(outcomes) == READ_ONLY
    assert outcomes["npm run build"].verdict == outcomes["make test"].verdict == "denied"
