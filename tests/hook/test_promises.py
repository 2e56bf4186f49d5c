"""The promises of docs/architecture.md, each at the edge where one condition keeps it."""

import json
import re
from pathlib import Path

import pytest

from cavefilter.agents.claude_code.permissions import sources
from cavefilter.agents.claude_code.tools import LIMITS
from cavefilter.base import estimate
from cavefilter.engine.core import Engine
from cavefilter.engine.filtering import guard
from cavefilter.engine.repeats import deltas
from cavefilter.model.call import Call
from tests.support.conversation import Conversation, search_hits, source
from tests.support.product import git

HITS = search_hits(40, 10)
GREP = "grep -rn lookup src"
RERUNS = Path(__file__).parents[1] / "fixtures/testing/reruns"


@pytest.fixture
def talk(tmp_path):
    return Conversation(tmp_path)


@pytest.fixture
def settle(home):
    def write(**settings):
        (home / ".claude").mkdir(exist_ok=True)
        (home / ".claude/settings.json").write_text(json.dumps(settings))

    return write


def before(talk, command, **fields):
    return talk.send("PreToolUse", tool_name="Bash", tool_input={"command": command, **fields})


def run_twice(talk):
    """What is shown of a second run, in which beta fails as it did in the first."""
    for state in ("first", "second"):
        text = (RERUNS / f"pytest.{state}.out").read_text()
        shown = talk.bash("pytest -q | cat", text.replace("invoice", "invoice" + " and so on" * 40))
        talk.edit()
    return shown


def many_failures(count):
    """A run of pytest, written from its format."""
    lines = ["=" * 30 + " FAILURES " + "=" * 30]
    for n in range(count):
        lines += [f"{'_' * 30} test_case_{n} {'_' * 30}", "", f"    def test_case_{n}():"]
        lines += [f">       assert total({n}) == {n * 7}", *(f"E       {x}" for x in source(3, n))]
        lines += ["", f"test_a.py:{n + 1}: AssertionError"]
    lines.append("=" * 25 + " short test summary info " + "=" * 25)
    lines += [f"FAILED test_a.py::test_case_{n}" for n in range(count)]
    return "\n".join([*lines, f"{count} failed in 0.12s"])


def saved(talk, folder, command, text):
    """The reply to an output that the client has moved to a file."""
    (path := folder / "saved.txt").write_text(text)
    response = {"stdout": text[:30_000], "persistedOutputPath": str(path)}
    return talk.call("Bash", {"command": command}, {**response, "persistedOutputSize": len(text)})


@pytest.mark.posix("commands are not rewritten on Windows")
class TestTheSameThingRuns:
    def test_a_rewrite_keeps_the_calls_other_fields(self, talk, tmp_path):
        git(tmp_path, "init")
        fields = {"timeout": 5000, "description": "Look"}
        assert before(talk, "git status", **fields)["updatedInput"].items() > fields.items()


@pytest.mark.posix("commands are not rewritten on Windows")
class TestTheSamePermissionsHold:
    @pytest.mark.parametrize("behaviour", ["ask", "deny"])
    def test_a_rule_against_a_command_beats_one_for_it(self, talk, settle, behaviour):
        settle(permissions={"allow": ["Bash(ls:*)"], behaviour: ["Bash(ls private)"]})
        assert before(talk, "ls")
        assert not before(talk, "ls private")

    @pytest.mark.parametrize("mode", ["default", "auto", "bypassPermissions"])
    def test_no_rule_or_mode_gets_a_changing_command_rewritten(self, tmp_path, settle, mode):
        settle(permissions={"allow": ["Bash"]})
        talk = Conversation(tmp_path, permission_mode=mode)
        assert [each for each in ("git push", "pytest", "ls") if before(talk, each)] == ["ls"]

    def test_nothing_is_approved_outside_the_project(self, talk, tmp_path, monkeypatch):
        assert before(talk, "ls")
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "project"))
        assert not before(talk, "ls")


@pytest.mark.posix("commands are not rewritten on Windows")
class TestOnlyTheModelsCopyChanges:
    @pytest.mark.parametrize("ending", [">/dev/null", ">&2", "1>&2", ">out", "| cat", "&"])
    def test_output_that_goes_elsewhere_is_not_wrapped(self, tmp_path, ending):
        talk = Conversation(tmp_path, permission_mode="bypassPermissions")
        assert before(talk, "ls 2>&1")
        assert not before(talk, f"ls {ending}")

    @pytest.mark.parametrize("field", ["interrupted", "backgroundTaskId", "isImage"])
    def test_what_is_no_finished_text_stays(self, talk, field):
        assert talk.bash(GREP, HITS, **{field: True}) == HITS


class TestRawOnDoubt:
    def test_binary_output_stays(self, talk):
        assert talk.bash(GREP, text := "\0" * 500 + HITS) == text

    def test_after_an_exception_the_output_stays(self, talk, monkeypatch):
        monkeypatch.setattr(guard, "lost_line", lambda *_, **__: 1 / 0)
        assert talk.bash(GREP, HITS) == HITS

    def test_a_saving_that_is_not_sure_is_not_taken(self, talk, monkeypatch):
        monkeypatch.setattr(estimate, "surely_smaller", lambda *_: False)
        assert talk.bash(GREP, HITS) == HITS


class TestFailuresSurvive:
    def test_a_delta_that_loses_a_failure_is_not_used(self, talk, monkeypatch):
        def lose_everything(draft, now, last):
            draft.claims = [(name, span.copy(lines=["as before"])) for name, span in draft.claims]
            return True

        monkeypatch.setattr(deltas, "apply", lose_everything)
        shown = run_twice(talk)
        assert "beta" in shown and "gamma" in shown and "as before" not in shown

    def test_the_guard_reads_to_the_end_of_a_long_output(self):
        lines = [*source(10_000), "fatal: the disk is full"]
        assert guard.lost_line(lines, lines[:-1]) == lines[-1]

    def test_failures_are_not_folded_into_another_commands_output(self, talk):
        first = talk.bash("cat one.log", many_failures(12))
        talk.edit()
        assert talk.bash("cat two.log", many_failures(12)) == first

    def test_behind_a_pipe_all_failures_are_named_and_none_counts_as_seen(self, talk, tmp_path):
        reply = saved(talk, tmp_path, "pytest | cat", many_failures(120))
        shown = reply["updatedToolOutput"]["stdout"]
        assert len(set(re.findall(r"test_case_\d+", shown))) == 120
        assert "arguments[0]" in shown and "119_0" not in shown
        talk.edit()
        assert saved(talk, tmp_path, "pytest | cat", many_failures(120)) == reply


class TestEveryCutCanBeUndone:
    @pytest.mark.parametrize(
        ("flags", "denied", "fields", "cuts"),
        [
            ("", [], {}, True),
            ("--tools Grep,Read", [], {}, False),
            ("--tools Grep Bash", [], {}, True),
            ("--disallowedTools Edit Bash", [], {}, False),
            ("--disallowedTools Bash(rm:*)", ["Bash(git push:*)"], {}, True),
            ("", ["Bash"], {}, False),
            ("", ["Bash(*)"], {}, False),
            ("--agent reader", [], {"agent_type": "reader"}, False),
            ("", [], {"agent_id": "a", "agent_type": "reader"}, False),
            ("", [], {"permission_mode": "plan"}, False),
        ],
    )
    def test_a_cut_needs_bash(self, tmp_path, monkeypatch, settle, flags, denied, fields, cuts):
        monkeypatch.setattr(sources, "launch_flags", lambda: sources.parse_flags(flags.split()))
        settle(permissions={"deny": denied})
        output = Conversation(tmp_path, **fields).call("Grep", {"pattern": "a"}, {"content": HITS})
        assert ("recall" in output["updatedToolOutput"]["content"]) == cuts

    def test_plan_mode_gets_no_fold_delta_or_overview(self, tmp_path):
        assert "as before" in run_twice(Conversation(tmp_path, "other"))
        talk, text = Conversation(tmp_path, permission_mode="plan"), "\n".join(source(80))
        assert "as before" not in run_twice(talk)
        for _ in range(2):
            assert talk.bash("cat a.py", text) == text
            talk.edit()
        assert saved(talk, tmp_path, "./tool", "ok\n" * 150_000) == {}


class TestSourceStaysExact:
    def test_control_characters_in_a_viewed_file_stay(self, talk):
        text = "\n".join(f"\x1b[1;31m{line}\x1b[0m" for line in source(40))
        assert talk.bash("./tool", text) != text
        assert talk.bash("cat a.sh", text) == text

    def test_a_viewed_file_that_only_quotes_what_was_read_stays(self, talk):
        talk.read(lines := source(200))
        text = "\n".join(f"{n}:{line}" for n, line in enumerate(lines, 1))
        assert talk.bash("cat notes.txt", text) == text

    @pytest.mark.parametrize("lines", [source(900), ["x = 1"] * 150_000], ids=["long", "huge"])
    def test_a_viewed_file_gets_no_overview(self, talk, tmp_path, lines):
        assert saved(talk, tmp_path, "cat a.py", "\n".join(lines)) == {}


class TestHonestFigures:
    def test_the_marker_counts(self, talk):
        shown = talk.bash(GREP, HITS)
        assert next(Engine().history.rows())["after"] == estimate.tokens(shown)

    def test_the_note_on_a_folded_read_counts(self, talk):
        lines = source(200)
        talk.read(lines)
        talk.edit()
        lines[20], lines[150:190] = "changed", source(40, "fresh")
        _, note = talk.read(lines)
        assert "fresh_39" in note
        assert list(Engine().history.rows())[-1]["after"] > estimate.tokens(note)

    def test_the_baseline_of_a_huge_output_is_its_preview(self):
        (row,) = Engine().compact("ok\n" * 150_000, Call("hook", limits=LIMITS)).rows
        assert len(row.baseline) < 2_500
