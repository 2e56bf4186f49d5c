"""The hook's ticket tells its prefix from one that a model has typed, which changes nothing."""

import pytest

from tests.support.conversation import recall_id
from tests.support.product import CAVEFILTER, git, run

AGENTS = ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_AGENT_SESSION_ID", "OPENCODE_PID"]
TICKET = {"CAVEFILTER_CALL": "ctx.120000.10"}


@pytest.mark.parametrize("variable", AGENTS)
@pytest.mark.parametrize("damaged", [{}, {"CAVEFILTER_CALL": "damaged"}])
def test_under_an_agent_the_output_is_raw(repository, variable, damaged):
    assert run("git", "diff", env={variable: "1", **damaged}).stdout == git(repository, "diff")


def test_the_hooks_own_prefix_compacts(repository):
    done = run("git", "status", env={"CLAUDECODE": "1", **TICKET})
    assert done.stdout == run("git", "status").stdout != git(repository, "status")


@pytest.mark.posix("runs sh")
def test_a_ticket_does_not_reach_a_prefix_that_the_program_runs(repository):
    script = '"$0" git diff > ../x.patch'
    run("sh", "-c", script, CAVEFILTER, env={"CLAUDECODE": "1", **TICKET})
    assert (repository.parent / "x.patch").read_bytes() == git(repository, "diff")


def test_a_ticket_for_an_ephemeral_conversation_stores_no_readable_text(repository, home):
    (repository / "app.py").write_text("".join(f"secret_{n} = {n}\n" for n in range(6000)))
    done = run("git", "diff", env={"CAVEFILTER_CALL": "ctx.120000.101"})
    assert run("recall", recall_id(done.stdout.decode())).stdout == git(repository, "diff")
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if b"secret_" in path.read_bytes()] == []
