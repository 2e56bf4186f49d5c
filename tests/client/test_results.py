"""What the model is shown under the real client, with the hooks that `init` installs."""

import json
import os
import re
import sys

import pytest

from tests.support.client import Call, bash, drive
from tests.support.conversation import recall_id, source
from tests.support.product import git, run


@pytest.fixture
def project(tmp_path):
    git(tmp_path, "init")
    (tmp_path / "src").mkdir()
    for n in range(40):
        (tmp_path / "src" / f"module_{n}.py").write_text("\n".join(source(10, f"m{n}")) + "\n")
    (tmp_path / "big.py").write_text("\n".join(source(300)) + "\n")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    assert run("init").returncode == 0
    return tmp_path


def texts(project, home, calls, **options):
    return [result.text for result in drive(project, calls, home=home, **options).results]


def test_git_status_is_compact_and_counted(project, home):
    (project / "big.py").write_text("changed\n")
    (shown,) = texts(project, home, [bash("git status")])
    assert "big.py" in shown
    assert len(shown) < len(git(project, "status")) / 2
    rows = (home / ".local/share/cavefilter/history.jsonl").read_text().split()
    assert '"door":"wrapper"' in "".join(rows)


def test_reads_fold_and_edit_still_works(project, home):
    path = str(project / "big.py")
    read = Call("Read", {"file_path": path})
    edit = Call("Edit", {"file_path": path, "old_string": "item_150 =", "new_string": "renamed ="})
    agent = Call(
        "Agent", {"description": "d", "prompt": "Look.", "run_in_background": False}, [read]
    )
    calls = [read, read, read, read, edit, read, agent]
    done = drive(
        project,
        calls,
        home=home,
        permission_mode="acceptEdits",
        args=["--model", "claude-sonnet-4-5"],
    )
    first, second, third, _, _, after_edit, _ = (result.text for result in done.results)
    assert len(second) < len(first) / 5
    assert "lines 2-301, unchanged since your last Read" in json.dumps(done.requests[-1])
    assert source(300)[200] in third
    assert not done.results[4].is_error
    assert re.search(r"\n150\t.*\n    renamed =", after_edit)
    assert len(after_edit) < len(first) / 5
    assert source(300)[200] in done.results[6].subagent[0].text


def test_a_cut_is_recalled_unasked_with_us_off_the_path(project, home):
    (shown,) = texts(project, home, [bash("grep -rn compute_value src")])
    marker = shown.rpartition("[shortened; full output: ")[2].removesuffix("]")
    calls = [bash(marker), bash(f"cavefilter recall {recall_id(shown)} --lines 1-3")]
    whole, part = drive(project, calls, home=home).results
    assert (whole.permission, part.permission) == ("allowed", "allowed")
    assert whole.text.count("compute_value(") == 400
    assert part.text == "\n".join(whole.text.split("\n")[:3])


def test_a_huge_output_becomes_an_overview(project, home):
    (shown,) = texts(project, home, [bash("grep -rn compute_value src big.py big.py")])
    assert "<persisted-output>" not in shown
    assert len(shown) < 2_800
    assert run("recall", recall_id(shown)).stdout.count(b"compute_value(") == 1000


def test_grep_and_glob_tools(project, home):
    calls = [
        Call("Grep", {"pattern": "m[12]_", "output_mode": "content"}),
        Call("Glob", {"pattern": "src/*.py"}),
    ]
    hits, names = texts(project, home, calls, args=["--tools", "Bash,Grep,Glob"])
    assert (hits.count("module_1.py"), hits.count("compute_value(")) == (1, 20)
    assert names.count("src/") == 1
    assert all(f"module_{n}.py" in names for n in range(40))


def test_failing_runs_get_deltas_through_the_wrapper(project, home):
    tests = project / "test_calc.py"
    tests.write_text(
        "".join(
            f"def test_case_{n}():\n    print('state', list(range({n}, 40)))\n    assert {n} < 0\n"
            for n in range(3)
        )
    )
    pytest_call = bash("python -B -m pytest -p no:cacheprovider")
    fix = Call("Edit", {"file_path": str(tests), "old_string": "0 < 0", "new_string": "0 < 1"})
    options = {
        "permission_mode": "acceptEdits",
        "args": ["--allowedTools", f"Bash({pytest_call.input['command']})"],
        "env": {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath])},
    }
    results = drive(
        project, [pytest_call, fix, pytest_call, pytest_call], home=home, **options
    ).results
    first, _, second, third = (result.text for result in results)
    assert [result.is_error for result in results] == [True, False, True, True]
    assert "state [1, 2" in first
    assert "1 no longer reported: test_calc.py::test_case_0" in second
    assert "test_case_1" in second
    assert "state [1, 2" not in second
    assert "state [1, 2" in third
    assert "test session starts" not in third


def test_memory_is_forgotten_on_resume(project, home):
    read = Call("Read", {"file_path": str(project / "big.py")})
    (first,) = texts(project, home, [read])
    assert texts(project, home, [read], args=["--continue"]) == [first]
