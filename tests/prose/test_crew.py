import pytest

from tests.prose.events import event, reply


def denial(tool, role="builder", agent_id="a", cwd="/home/dev/app", **arguments):
    agent = {"agent_type": f"cavefilter-{role}", "agent_id": agent_id, "cwd": str(cwd)}
    answer = reply(event("PreToolUse", tool_name=tool, tool_input=arguments, **agent))
    if not answer:
        return ""
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    return answer["hookSpecificOutput"]["permissionDecisionReason"]


def sent_back(agent_type, text, **fields):
    agent = {"agent_type": agent_type, "agent_id": "a", "last_assistant_message": text}
    answer = reply(event("SubagentStop", **agent, **fields))
    return bool(answer) and answer["decision"] == "block"


@pytest.mark.posix("a symlink")
def test_the_builder_gets_two_files(tmp_path):
    (tmp_path / "one").touch()
    (tmp_path / "link").symlink_to("one")
    assert not denial("Edit", cwd=tmp_path, file_path="typo", old_string="x")
    for name in ("one", "two", "link", "./two", str(tmp_path / "one")):
        assert not denial("Write", cwd=tmp_path, file_path=name)
    assert "too-big." in denial("Write", cwd=tmp_path, file_path="three")
    assert denial("NotebookEdit", cwd=tmp_path, notebook_path="three.ipynb")
    assert not denial("Read", cwd=tmp_path, file_path="three")
    assert not denial("Write", cwd=tmp_path, file_path="three", agent_id="another")


def test_tools_outside_a_role_are_denied():
    assert denial("Bash", command="ls")
    assert denial("Write", "investigator", file_path="a")
    assert denial("Edit", "reviewer", file_path="a")


def test_other_agents_are_not_our_concern():
    assert not any(denial("Write", "helper", file_path=name) for name in "abc")
    assert not sent_back("builder", "Done.")
    assert not sent_back("cavefilter-helper", "Done.")


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ("git diff main...HEAD -- src | head -200", True),
        ("cd src && git --no-pager log --oneline -5 2>&1; grep -rn 'a|b' . 2>/dev/null", True),
        ("find . -name '*.py' -o -name '*.ts'", True),
        ("cavefilter recall 3f9a1c07 --lines 1-9", True),
        ("/home/dev/bin/cavefilter git diff --no-compact", True),
        ("cavefilter compress CLAUDE.md", False),
        ("cavefilter --", False),
        pytest.param("cavefilter " * 2000 + "ls", False, id="nested"),
        ("git checkout main", False),
        ("git -c core.pager=less log", False),
        ("git diff --output=x", False),
        ("git diff > x", False),
        ("git status\nrm x", False),
        ("ls; rm x", False),
        ("ls $(rm x)", False),
        ("find . -delete", False),
        ("sed -i s/a/b/ x", False),
        ("cat 'x", False),
    ],
)
def test_the_reviewer_only_reads(command, is_allowed):
    assert (denial("Bash", "reviewer", command=command) == "") == is_allowed


WARNING = "Security warning: The token is written to the log.\nAnyone who reads it can sign in."


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("investigator", "src/a.py:4 `total` adds tax\nC:\\app\\b.py:9 `pay` only caller"),
        ("investigator", "```\n- `src/a.py:4` — **total** — adds tax\n```"),
        ("investigator", "no-match. Searched for total and sum."),
        ("investigator", f"src/a.py:4 `log` prints the token\n\n{WARNING}"),
        ("builder", "src/a.py:4-6 tax after discount\nverified: re-read"),
        ("builder", "src/a.py:4 renamed\ntoo-big. b.py and c.py remain."),
        ("builder", f"{WARNING}\n\nneeds-confirm. This drops the table."),
        ("builder", "ambiguous. Which total?"),
        ("builder", "regressed. a.py:4 no longer parses; undone."),
        ("reviewer", "a.py:4 bug: taxes twice. Fix: drop line 5.\nb.py:9 question: why retry?"),
        ("reviewer", "no-findings."),
        ("reviewer", WARNING),
        ("reviewer", "This query is open to SQL injection. Use parameters."),
    ],
)
def test_replies_within_the_grammar(role, text):
    assert not sent_back(f"cavefilter:{role}", text)


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("investigator", ""),
        ("investigator", "I found the function in src/a.py:4 where it adds tax."),
        ("investigator", "src/a.py:4 `total` " + "and so on " * 30),
        ("investigator", "I looked through src/security.py and found nothing."),
        ("investigator", f"Here is what I found.\n\n{WARNING}"),
        ("builder", "src/a.py:4-6 tax after discount"),
        ("builder", "verified: re-read"),
        ("builder", "src/a.py:4 renamed\nverified: re-read\nLet me know if you need more!"),
        ("reviewer", "a.py:4 looks odd"),
        ("reviewer", "a.py:4 bug: taxes twice."),
        ("reviewer", "Great work overall!\nno-findings."),
    ],
)
def test_other_replies_are_sent_back_once(role, text):
    assert sent_back(f"cavefilter-{role}", text)
    assert not sent_back(f"cavefilter-{role}", text, stop_hook_active=True)


def test_a_path_may_hold_spaces(tmp_path):
    (tmp_path / "my app.py").touch()
    assert not sent_back("cavefilter-investigator", "my app.py:4 `f` here", cwd=str(tmp_path))
