import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.product import CAVEFILTER, run, write_config
from tests.wrapper.test_output import WAIT, run_after
from tests.wrapper.test_output_file import holders, shown
from tests.wrapper.waiting import DEADLINE, read_until, wait_until

pytestmark = pytest.mark.posix("sends signals")

READY = "echo ready; echo $$ > pid.tmp; mv pid.tmp pid"


def child_pid():
    wait_until(Path("pid").exists)
    return int(Path("pid").read_text())


def default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])
def test_a_signal_is_forwarded_and_the_output_so_far_is_shown(make, start, name):
    number = getattr(signal, name)
    make(f"{READY}; exec sleep 100")
    process = start("make", preexec_fn=default_signals)
    child = child_pid()
    process.send_signal(number)
    assert process.communicate(timeout=DEADLINE)[0] == b"ready\n"
    assert process.returncode == -number
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


@pytest.mark.parametrize(("name", "status"), [("TERM", 143), ("KILL", 137), ("SEGV", 139)])
def test_a_shell_sees_the_status_of_a_killed_child(make, name, status):
    make(f"ulimit -c 0; echo partial; kill -{name} $$")
    done = subprocess.run(["sh", "-c", '"$0" make; echo $?', CAVEFILTER], capture_output=True)
    assert done.stdout == b"partial\n%d\n" % status


def test_output_that_a_signal_cut_short_stays_raw(make):
    lines = r'for n in $(seq 200); do printf "\033[32mstep %s\033[0m\n" $n; done'
    make(lines)
    assert b"\x1b" not in run("make").stdout
    make(f"{lines}; kill -TERM $$")
    assert run("make").stdout.count(b"\x1b[32m") == 200


def test_output_is_shown_at_once_if_the_child_outlives_the_signal(make, start):
    make(f"trap 'echo cleaning' TERM; {READY}; until [ -e go ]; do sleep .05; done; exit 7")
    process = start("make")
    child_pid()
    process.terminate()
    assert read_until(process.stdout.fileno(), b"cleaning\n") == b"ready\ncleaning\n"
    Path("go").touch()
    assert process.wait(DEADLINE) == 7


def test_a_signal_that_the_caller_ignores_stays_ignored(make):
    make("kill -HUP $PPID $$; echo survived")
    done = run("make", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert (done.returncode, done.stdout) == (0, b"survived\n")


def test_the_status_survives_a_caller_that_ignores_sigchld(make):
    make("exit 5")
    done = run("make", preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert done.returncode == 5


def test_a_background_process_neither_holds_us_nor_loses_its_output(make, start):
    make("(until [ -e go ]; do sleep .05; done; echo later; echo error >&2) & echo done")
    process = start("make", stderr=subprocess.PIPE)
    assert process.wait(DEADLINE) == 0
    Path("go").touch()
    assert process.communicate(timeout=DEADLINE) == (b"done\nlater\n", b"error\n")


def test_a_background_process_that_never_stops_printing_does_not_hold_us(make, start):
    make("yes & exit 6")
    process = start("make")
    while process.poll() is None:
        process.stdout.read(65536)
    assert process.returncode == 6


def test_a_closed_pipe_ends_the_child_as_it_would_without_us(make, start):
    write_config("[wrapper]\nhold_seconds = 0.1\n")
    make("while echo line; do sleep .01; done")
    process = start("make", stderr=subprocess.PIPE)
    read_until(process.stdout.fileno(), b"line\n")
    process.stdout.close()
    assert process.wait(DEADLINE) == -signal.SIGPIPE
    assert process.stderr.read() == b""


def test_a_pipe_closed_before_the_result_is_no_error(make):
    make("echo text")
    reader, writer = os.pipe()
    os.close(reader)
    done = run("make", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_sigterm_ends_us_although_nobody_reads(make, start):
    make(f"head -c 500000 /dev/zero; {READY}; exec sleep 100")
    process = start("make")
    child_pid()
    process.terminate()
    assert process.wait(DEADLINE) == -signal.SIGTERM


STEPS = f"all: first\n\ttouch second\nfirst:\n\t@echo printed; echo $$PPID >p; mv p pid; {WAIT}\n"


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


@pytest.mark.needs("make", "ps")
@pytest.mark.parametrize("kill", ["kill", "killpg"])
@pytest.mark.parametrize("to_file", [False, True], ids=["pipe", "file"])
def test_sigkill_ends_the_program_and_loses_no_output(start, tmp_path, monkeypatch, kill, to_file):
    monkeypatch.chdir(tmp_path)
    Path("Makefile").write_text(STEPS)
    with open("out", "wb") as file:
        process = start("make", stdout=file if to_file else subprocess.PIPE)
    make = child_pid()
    getattr(os, kill)(process.pid, signal.SIGKILL)
    wait_until(lambda: has_ended(make))
    Path("go").touch()
    if to_file:
        wait_until(lambda: Path("out").read_bytes() == b"printed\n")
    else:
        assert process.communicate(timeout=DEADLINE)[0] == b"printed\n"
    assert not Path("second").exists()


@pytest.mark.parametrize("to_file", [False, True], ids=["pipe", "file"])
def test_sigkill_repeats_nothing_that_has_streamed(make, start, to_file):
    write_config("[wrapper]\nhold_seconds = 0.1\n")
    make(f"{READY}; exec sleep 100")
    with open("out", "wb") as file:
        process = start("make", stdout=file if to_file else subprocess.PIPE)
    child_pid()
    if to_file:
        wait_until(Path("out").read_bytes)
    else:
        assert read_until(process.stdout.fileno(), b"\n") == b"ready\n"
    process.kill()
    if to_file:
        wait_until(lambda: not holders())
        assert shown() == b"ready\n"
    else:
        assert process.communicate(timeout=DEADLINE)[0] == b""


@pytest.mark.needs("pgrep")
def test_a_slow_command_of_the_hooks_is_watched_too(make, start):
    make(f"echo early; {READY}; exec sleep 100")
    process = start("make", env={"CAVEFILTER_CALL": "ctx.120000.10"})
    child_pid()
    watchdogs = ["pgrep", "-P", str(process.pid), "-f", "cavefilter-watchdog"]
    wait_until(lambda: subprocess.run(watchdogs, capture_output=True).stdout)
    process.kill()
    assert process.communicate(timeout=DEADLINE)[0] == b"early\nready\n"


def test_sigkill_during_compaction_gives_the_raw_output(make, tmp_path):
    make("echo text; echo warning >&2")
    (temporary := tmp_path / "temp").mkdir()
    # As on macOS, where the file that holds the output keeps its name.
    setup = "os.path.exists = lambda path, real=os.path.exists: '/proc/' not in path and real(path)"
    setup += "\nEngine.compact = lambda *args: os.kill(os.getpid(), 9)"
    done = run_after(setup, "make", env={"TMPDIR": str(temporary)})
    assert (done.returncode, done.stdout, done.stderr) == (-9, b"text\n", b"warning\n")
    assert not list(temporary.iterdir())


@pytest.mark.needs("ps")
def test_a_watchdog_that_starts_after_the_output_was_released_repeats_nothing(make, start):
    write_config("[wrapper]\nhold_seconds = 0\n")
    make(f"echo once; exec >&- 2>&-; sleep 1; {READY}; exec sleep 100")
    process = start("make", env={"CAVEFILTER_CALL": "ctx.120000.10"})
    child = child_pid()
    process.kill()
    assert process.communicate(timeout=DEADLINE)[0] == b"once\n"
    wait_until(lambda: has_ended(child))
