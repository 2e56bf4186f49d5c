"""Where the output goes to a regular file, as under Claude Code, the command gets one too."""

import glob
import json
import os
import random
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.product import QUOTED_PYTHON, run, write_config
from tests.wrapper.test_output import DESCRIBE_CALL, WAIT, run_after
from tests.wrapper.waiting import DEADLINE, wait_until

pytestmark = pytest.mark.linux("finds processes and files through /proc")

MODULE = "import cavefilter.wrapper.outlets as f\n"
# What macOS lacks.
ELSEWHERE = f"{MODULE}del os.O_TMPFILE, f.fcntl.F_SETLEASE"
BLOCKS_USED = f"{QUOTED_PYTHON} -ISc 'import os; print(os.fstat(1).st_blocks)'"


@pytest.fixture
def out(tmp_path):
    with open(tmp_path / "out", "ab") as file:
        yield {"stdout": file, "stderr": subprocess.STDOUT}


def shown():
    return Path("out").read_bytes()


def holders():
    """The processes other than this one that have the output open."""
    target = os.path.realpath("out")
    found = []
    for link in glob.glob("/proc/[0-9]*/fd/1"):
        with suppress(OSError):
            found += [link] if os.readlink(link).removesuffix(" (deleted)") == target else []
    return found


@pytest.mark.parametrize("setup", ["", ELSEWHERE], ids=["linux", "elsewhere"])
def test_each_stream_has_the_kind_that_it_would_have_had(make, out, setup, tmp_path):
    make("for n in 1 2; do [ -f /dev/fd/$n ] && echo file || echo other; done; echo err >&2")
    run_after(setup, "make", env={"TMPDIR": str(tmp_path)}, **out)
    assert run_after(setup, "make", stdout=out["stdout"]).stderr == b"err\n"
    assert shown() == b"file\nfile\nerr\nfile\nother\n"
    assert run_after(setup, "make").stdout == b"other\nother\n"
    assert sorted(os.listdir()) == ["bin", "out"]


@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_reopening_the_output_has_the_effect_that_it_has_without_us(make, mode):
    make("echo one; sleep .3; echo two >/dev/stderr; echo three; echo four >>/dev/stdout")
    outputs = []
    for flags in ([], ["--no-compact"]):
        Path("out").unlink(missing_ok=True)
        with open("out", mode) as file:
            run(*flags, "make", stdout=file, stderr=subprocess.STDOUT)
        outputs.append(shown())
    assert outputs[0] == outputs[1]
    assert outputs[0].endswith(b"three\nfour\n")


def test_streaming_goes_on_after_the_file_is_started_afresh(make, start, out):
    write_config("[wrapper]\nhold_seconds = 0.1\n")
    make(f"echo ready; {WAIT}; echo longer than before >/dev/stdout; exec sleep 100")
    process = start("make", **out)
    wait_until(lambda: shown() == b"ready\n")
    Path("go").touch()
    wait_until(lambda: shown() == b"ready\nlonger than before\n")
    process.terminate()
    assert process.wait(DEADLINE) == -15


def test_a_signal_shows_what_was_held(make, start, out):
    make(f"trap 'echo cleaning' TERM; echo ready; touch started; {WAIT}; exit 7")
    process = start("make", **out)
    wait_until(Path("started").exists)
    assert shown() == b""
    process.terminate()
    wait_until(lambda: shown() == b"ready\ncleaning\n")
    Path("go").touch()
    assert process.wait(DEADLINE) == 7


def test_a_question_is_shown(make, start, out):
    make("printf 'Go on? '; read answer; echo $answer")
    process = start("make", stdin=subprocess.PIPE, **out)
    wait_until(lambda: shown() == b"Go on? ")
    process.communicate(b"yes\n", DEADLINE)
    assert shown() == b"Go on? yes\n"


@pytest.mark.parametrize(
    ("setup", "redirect"),
    [("", ""), ("", ">>/dev/stdout 2>&1"), (ELSEWHERE, "")],
    ids=["inherited", "reopened", "elsewhere"],
)
def test_a_background_process_is_followed_until_it_ends(make, out, setup, redirect):
    make(f"exec 2>&1; ({WAIT}; echo later) {redirect} & echo done")
    try:
        # Its stderr is a pipe, so this returns only if the follower has let go of it.
        assert run_after(setup, "make", stdout=out["stdout"]).returncode == 0
        assert shown() == b"done\n"
    finally:
        Path("go").touch()
    wait_until(lambda: shown() == b"done\nlater\n" and not holders())


def test_following_ends_when_the_output_is_deleted(make, start, out):
    make("sleep 100 & echo done")
    assert start("make", **out).wait(DEADLINE) == 0
    assert holders()
    Path("out").unlink()
    wait_until(lambda: not holders())


@pytest.fixture
def large(make):
    data = random.Random(1).randbytes(6 << 20)
    Path("data").write_bytes(data)
    return data


def test_large_output_reaches_the_engine_whole(make, out, large):
    make("cat data")
    run_after(DESCRIBE_CALL, "make", **out)
    assert json.loads(shown())["text"] == str(len(large))


def test_past_the_limit_output_streams_and_takes_its_space_only_once(make, out, large):
    make(f"cat data; until [ -s out ] && cmp -s out data; do sleep .05; done; {BLOCKS_USED}")
    setup = f"{DESCRIBE_CALL}\n{MODULE}f.streams.DISK_LIMIT = 1 << 20"
    assert run_after(setup, "make", **out).returncode == 0
    assert shown().startswith(large)
    assert int(shown()[len(large) :]) * 512 <= 1 << 20


@pytest.mark.parametrize(
    "fault",
    [f"{MODULE}f.streams.disk_limit = lambda place: 1000", "del os.O_TMPFILE"],
    ids=["full", "read-only"],
)
def test_without_room_for_a_file_the_command_gets_the_real_one(make, out, fault):
    make("[ /dev/fd/1 -ef out ] && echo same; exit 3")
    assert run_after(fault, "make", env={"TMPDIR": "/proc"}, **out).returncode == 3
    assert shown() == b"same\n"
