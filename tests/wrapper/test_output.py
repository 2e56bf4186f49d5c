"""What is held, for how long, and what the engine is told."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from cavefilter import config
from cavefilter.wrapper import job
from tests.support.product import CAVEFILTER, git, run, write_config
from tests.wrapper.waiting import DEADLINE, read_until

pytestmark = pytest.mark.posix("the wrapped program is a shell script")

WAIT = "until [ -e go ]; do sleep .05; done"
DESCRIBE_CALL = """
import json
from cavefilter.model.call import Result
def describe(self, text, call):
    fields = dict(vars(call))
    fields["limits"] = call.limits and call.limits.success_chars
    return Result(json.dumps({**fields, "text": text[:20]}), "make", changed=True)
Engine.compact = describe
Engine.compact_file = lambda self, path, call: describe(self, str(os.path.getsize(path)), call)
"""


def wrapper_after(setup):
    """The command line of a wrapper in whose process `setup` has run."""
    imports = "import os, sys; from cavefilter.engine.core import Engine"
    start = "from cavefilter.wrapper.main import wrap; sys.exit(wrap(sys.argv[1:]))"
    return [sys.executable, "-c", f"{imports}\n{setup}\n{start}"]


def run_after(setup, *args, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    environment = {**os.environ, **(env or {})}
    argv = [*wrapper_after(setup), *args]
    return subprocess.run(argv, input=b"", env=environment, timeout=DEADLINE, **options)


def test_git_status_comes_back_compact(repository):
    raw, done = git(repository, "status"), run("git", "status")
    assert len(done.stdout) < len(raw) / 2
    assert all(name in done.stdout for name in (b"main", b"app.py", b"notes.txt"))
    assert done.stdout.endswith(b"\n")
    assert run("--no-compact", "git", "status").stdout == raw


def test_no_compact_after_a_diff_gives_the_raw_diff(repository):
    assert run("git", "diff", "--no-compact").stdout == git(repository, "diff")


def test_one_file_keeps_the_order_of_both_streams(make):
    make("for n in 1 2 3; do echo out$n; echo err$n >&2; done")
    assert run("make", stderr=subprocess.STDOUT).stdout == b"out1\nerr1\nout2\nerr2\nout3\nerr3\n"


def test_stderr_is_compacted_on_its_own_stream_when_it_is_the_output(make):
    make("echo pushed >&2")
    done = run_after(DESCRIBE_CALL, "make")
    assert (done.stdout, json.loads(done.stderr)["text"]) == (b"", "pushed\n")
    make("echo result; echo warning >&2")
    done = run_after(DESCRIBE_CALL, "make")
    assert (json.loads(done.stdout)["text"], done.stderr) == ("result\n", b"warning\n")


@pytest.mark.parametrize(("last_field", "shown"), [("", 30_000), (".4000", 4000)])
def test_the_ticket_reaches_the_engine(make, last_field, shown):
    make("echo text; exit 2")
    ticket = f"ctx1.120000.01{last_field}"
    done = run_after(DESCRIBE_CALL, "make", "all", env={"CAVEFILTER_CALL": ticket})
    call = json.loads(done.stdout)
    assert done.returncode == call["exit_code"] == 2
    assert (call["door"], call["argv"], call["cwd"]) == ("wrapper", ["make", "all"], os.getcwd())
    assert [call[key] for key in ("context", "limits", "may_cut", "again")] == [
        "ctx1",
        shown,
        False,
        True,
    ]


@pytest.mark.parametrize("limit", ["config", "ticket"])
def test_after_the_hold_time_output_streams(make, start, limit):
    make(f"echo ready; {WAIT}; echo more; exec sleep 100")
    if limit == "config":
        write_config("[wrapper]\nhold_seconds = 0.2\n")
    process = start("make", env={"CAVEFILTER_CALL": "ctx.300.10"} if limit == "ticket" else {})
    assert read_until(process.stdout.fileno(), b"\n") == b"ready\n"
    Path("go").touch()
    assert read_until(process.stdout.fileno(), b"\n") == b"more\n"


def test_holding_and_compaction_end_well_before_the_timeout(monkeypatch):
    monkeypatch.setenv("CAVEFILTER_CALL", "ctx.10000.10")
    monkeypatch.setattr(job.time, "monotonic", lambda: 100)
    limited = job.Job(["make"], config.load())
    assert (limited.hold_until, limited.compact_until) == pytest.approx((107, 108.5))


def test_compaction_that_would_outlast_the_timeout_gives_way_to_raw_output(make):
    make("echo text; exit 3")
    slow = "import time; Engine.compact = lambda *args: time.sleep(5) or os._exit(9)"
    done = run_after(slow, "make", env={"CAVEFILTER_CALL": "ctx.1000.10"})
    assert (done.returncode, done.stdout) == (3, b"text\n")


@pytest.fixture
def binary(make):
    data = random.Random(1).randbytes(3 << 20)
    Path("data").write_bytes(data)
    make("cat data; exit 9")
    return data


def test_binary_output_comes_back_exact_and_leaves_no_file(binary, tmp_path):
    (tmp_path / "temp").mkdir()
    done = run("make", env={"TMPDIR": str(tmp_path / "temp")})
    assert (done.returncode, done.stdout == binary, done.stderr) == (9, True, b"")
    assert not list((tmp_path / "temp").iterdir())


@pytest.mark.parametrize("env", [{}, {"TMPDIR": "/no/such/folder"}])
def test_large_output_reaches_the_engine_as_a_file(binary, env):
    assert json.loads(run_after(DESCRIBE_CALL, "make", env=env).stdout)["text"] == str(len(binary))


def test_a_temp_folder_that_fills_up_loses_nothing(binary):
    resource = pytest.importorskip("resource", reason="limits the size of files")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_001, 1_500_001))

    done = run("make", preexec_fn=limit_files)
    assert (done.returncode, done.stdout == binary, done.stderr) == (9, True, b"")


def test_past_the_disk_limit_everything_streams(binary):
    setup = f"{DESCRIBE_CALL}\nimport cavefilter.wrapper.streams as s; s.DISK_LIMIT = 2 << 20"
    done = run_after(setup, "make")
    assert (done.returncode, done.stdout == binary) == (9, True)


def test_a_non_blocking_reader_gets_everything(binary, start):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    start("make", stdout=writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read() == binary


def test_output_that_cannot_be_written_is_a_failure(make):
    make("echo text")
    Path("out").touch()
    with open("out", "rb") as read_only:
        done = run("make", stdout=read_only)
    assert done.returncode == 1
    assert b"cannot write the output" in done.stderr


@pytest.mark.parametrize(
    "fault",
    [
        "Engine.compact = lambda *args: 1 / 0",
        "Engine.compact = lambda *args: bytearray(1 << 62)",
        "sys.modules['cavefilter.engine.core'] = None",
        "sys.modules['cavefilter.engine.filtering.choice'] = None",
        "sys.modules['select'] = None",
        "os.pipe = os.posix_spawn = None",
        "os.posix_spawn = None",
        "import cavefilter.wrapper.capture as c, time; c._COMPACTION_SECONDS = .1\n"
        "Engine.compact = lambda *args: time.sleep(100)",
    ],
)
def test_after_our_own_failure_the_command_has_run_once_and_is_raw(make, fault):
    make("echo text; echo once >> runs; exit 3")
    done = run_after(fault, "make")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"text\n", b"")
    assert Path("runs").read_text() == "once\n"


def test_a_signal_during_compaction_shows_the_raw_output(make):
    make("echo text")
    done = run_after("Engine.compact = lambda *args: os.kill(os.getpid(), 15)", "make")
    assert (done.returncode, done.stdout) == (-15, b"text\n")


def test_an_unusable_data_folder_changes_nothing(repository):
    compact = run("git", "status").stdout
    done = run("git", "status", env={"XDG_DATA_HOME": str(repository / "app.py")})
    assert (done.returncode, done.stdout, done.stderr) == (0, compact, b"")


def test_runs_at_once_lose_no_history(repository, home):
    runs = [subprocess.Popen([CAVEFILTER, "git", "status"], stdout=-1) for _ in range(32)]
    assert len({process.communicate()[0] for process in runs}) == 1
    history = (home / ".local/share/cavefilter/history.jsonl").read_text().split("\n")
    assert [json.loads(row)["name"] for row in history if row] == ["git status"] * 32


class TestTheWindowsRunner:
    SETUP = "import cavefilter.wrapper.main as m; m._WINDOWS = True"

    def test_compacts(self, repository):
        assert run_after(self.SETUP, "git", "status").stdout == run("git", "status").stdout

    @pytest.mark.parametrize("flags", [[], ["--no-compact"]])
    def test_keeps_streams_and_status(self, make, flags):
        make("echo out; echo err >&2; exit 3")
        done = run_after(self.SETUP, *flags, "make")
        assert (done.returncode, done.stdout, done.stderr) == (3, b"out\n", b"err\n")

    def test_names_a_missing_program(self):
        done = run_after(self.SETUP, "no-such-program")
        assert done.returncode == 127
        assert b"command not found" in done.stderr


@pytest.mark.linux("only Linux can enlarge a pipe")
def test_a_program_that_never_waits_for_the_pipe_loses_nothing(make):
    """As Node does, when it exits straight after a write."""
    script = "import os; os.set_blocking(1, False); os.write(1, bytes(900_000))"
    make(script, shebang=f"#!{os.path.realpath(sys.executable)}\n")
    assert len(run("make").stdout) == 900_000
