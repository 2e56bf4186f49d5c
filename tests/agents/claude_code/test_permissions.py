"""Rules, launch flags, and which settings are in force."""

import json
import os
import plistlib
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cavefilter.agents.claude_code.permissions import rules, settings_files, sources
from cavefilter.agents.claude_code.permissions.sources import Sources

DENY = {"permissions": {"deny": ["Bash(pytest:*)"]}}
SHORT = st.text("ab *", max_size=8)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(settings_files, "MANAGED_FOLDER", str(tmp_path / "managed"))
    monkeypatch.setattr(settings_files, "PROFILES_FOLDER", str(tmp_path / "profiles"))
    (tmp_path / "project" / ".git").mkdir(parents=True)
    return tmp_path / "project"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def started_with(monkeypatch, *arguments):
    monkeypatch.setattr(sources, "launch_flags", lambda: sources.parse_flags(list(arguments)))


@pytest.mark.parametrize(
    ("rule", "near", "far"),
    [
        ("Bash(git push:*)", ["A=1 /bin/git  'push'", "x && git -C . push"], ["git status"]),
        ("Bash(rm:*)", ["git rm x"], ["git log --format=%h", "ls rmdir"]),
        ("Bash(* --force*)", ["git push --force-with-lease"], ["git push"]),
        ("B*", ["ls"], []),
        ("WebFetch", [], ["ls"]),
    ],
)
def test_deny_and_ask_rules_need_only_be_near(rule, near, far):
    assert [each for each in near + far if rules.might_restrict(rule, each)] == near


@settings(max_examples=500)
@given(SHORT, SHORT)
def test_globs_agree_with_a_regular_expression(pattern, text):
    expression = ".*".join(map(re.escape, pattern.split("*")))
    assert rules.matches_glob(pattern, text) == bool(re.fullmatch(expression, text))


@settings(max_examples=500)
@given(st.text("ab -*", max_size=8), st.sampled_from(["", ":*"]), st.data())
def test_whatever_a_rule_matches_is_also_near_it(pattern, ending, data):
    command = re.sub(r"\*", lambda _: data.draw(st.text("ab -", max_size=3)), pattern)
    rule = f"Bash({pattern}{ending})"
    assert rules.restricts(rule, command) or pattern.endswith(" *")
    assert rules.might_restrict(rule, command)


@given(st.text(), st.text())
def test_no_rule_raises(rule, command):
    for each in (rule, f"Bash({rule})", f"Read({rule})"):
        for question in (rules.might_restrict, rules.restricts, rules.might_guard):
            assert question(each, command) in (True, False)


def test_flag_values_are_split_outside_brackets():
    assert rules.split_list("Bash(a b, c),Edit  Read") == ["Bash(a b, c)", "Edit", "Read"]


def test_launch_flags():
    arguments = ["--allowed-tools", "A", "B", "--settings=s", "prompt", "-w"]
    arguments += ["--system-prompt", "--allowedTools=Bash", "--", "--allowedTools", "Bash"]

    assert sources.parse_flags(arguments) == {
        "--allowedTools": ["A", "B"],
        "--settings": ["s"],
        "--worktree": [],
        "--system-prompt": ["--allowedTools=Bash"],
    }


def test_flags_are_read_from_the_clients_process(monkeypatch):
    argv = [sys.executable, "-Sc", "print(); input()", "--setting-sources", "", "--x", "a b"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        monkeypatch.setenv("CLAUDE_PID", str(process.pid))
        flags = sources.launch_flags()
        process.communicate(b"\n")

    assert (flags["--setting-sources"], flags["--x"]) == ([""], ["a b"])
    assert "launch flags" in Sources(os.getcwd()).confinement()


PROFILE = pytest.param("profile", marks=pytest.mark.posix("Windows has the registry instead"))


@pytest.mark.parametrize("place", ["left out", "file", "drop-in", "server", PROFILE])
def test_a_deny_rule_counts_from_anywhere(project, home, tmp_path, monkeypatch, place):
    started_with(monkeypatch, "--setting-sources", "", "--disallowedTools", "Edit")
    path = {
        "left out": home / ".claude/settings.json",
        "file": tmp_path / "managed/managed-settings.json",
        "drop-in": tmp_path / "managed/managed-settings.d/10-rules.json",
        "server": home / ".claude/remote-settings.json",
        "profile": tmp_path / "profiles/com.anthropic.claudecode.plist",
    }[place]
    write(path, plistlib.dumps(DENY).decode() if place == "profile" else DENY)

    assert Sources(str(project)).rules("deny") == ["Edit", "Bash(pytest:*)"]


@pytest.mark.parametrize(
    ("content", "obstacle"),
    [
        ({"sandbox": {"enabled": True}}, "the sandbox is on"),
        ({"permissions": {"blockReadsOutsideWorkingDirectories": True}}, "may add prompts"),
        ({"policyHelper": {"path": "/a"}}, "policy helper"),
        ("{broken", "cannot be read"),
        ("[]", "cannot be read"),
    ],
)
@pytest.mark.parametrize("source", [".claude/settings.local.json", "given.json"])
def test_settings_that_stop_all_wrapping(project, monkeypatch, source, content, obstacle):
    write(project / "given.json", "\ufeff{}\r\n")
    started_with(monkeypatch, "--settings", "given.json")
    assert Sources(str(project)).confinement() == ""

    write(project / source, content)
    assert obstacle in Sources(str(project)).confinement()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["Bash", "command", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                ["permissions", "allow", "deny", "hooks", "sandbox", "defaultMode", "env"]
            ),
            inner,
        )
    ),
)


@given(JSON)
def test_settings_of_any_shape_restrict_only_by_a_rule(project, home, content):
    write(home / ".claude/settings.json", json.dumps(content))
    found = Sources(str(project))
    assert isinstance(found.confinement(), str)
    assert found.offers_recall("Bash") or "Bash" in content["permissions"]["deny"]
