"""The same program runs, with the same arguments, environment and stdin, and ends the same way."""

import os
import shutil
import subprocess
import sys

import pytest

from cavefilter.shell import arguments
from tests.support.product import CAVEFILTER, run

pytestmark = pytest.mark.posix("the wrapped program is a shell script")

held_or_not = pytest.mark.parametrize("flags", [[], ["--no-compact"]], ids=["held", "exec"])


def test_a_claimed_command_is_held_and_any_other_replaces_us(make, start):
    script = make("echo $$")
    shutil.copy(script, script.with_name("unheard-of"))
    script.with_name("doctor").symlink_to(script)

    def replaces_us(*args, **options):
        process = start(*args, **options)
        return int(process.communicate()[0]) == process.pid

    assert not replaces_us("make")
    assert not replaces_us("--", "make")
    assert replaces_us("unheard-of")
    assert replaces_us("--", "doctor")
    assert replaces_us("make", "watch")
    assert replaces_us("--no-compact", "make")
    assert replaces_us("make", env={"CAVEFILTER_DISABLE": "1"})


@held_or_not
def test_arguments_stdin_streams_and_status_pass_through(make, flags):
    make('printf "<%s>" "$@"; cat; echo problem >&2; echo once >> runs; exit 3')
    done = run(*flags, "make", "a b", "", "$X", "--help", b"\xff\xfe", stdin=b"\0in\r\n")
    assert done.stdout == b"<a b><><$X><--help><\xff\xfe>\0in\r\n"
    assert (done.stderr, done.returncode) == (b"problem\n", 3)
    with open("runs") as runs:
        assert runs.read() == "once\n"


@held_or_not
@pytest.mark.parametrize(
    "locale", [{}, {"LC_CTYPE": "C.UTF-8", "LANG": "C.UTF-8"}, {"LC_ALL": "C"}, {"LANG": "xx_YY"}]
)
def test_the_environment_is_the_callers_less_the_ticket(make, home, flags, locale):
    script = make("")
    script.unlink()
    script.symlink_to(shutil.which("env"))
    given = {"HOME": str(home), "PATH": str(script.parent), "ODD-NAME": "\udcff=1", **locale}
    done = subprocess.run(
        # Not by its `#!` line: in a path with a space, pip's script goes through sh.
        [sys.executable, CAVEFILTER, *flags, "make"],
        env={**given, "CAVEFILTER_CALL": "abc.120000.10"},
        capture_output=True,
    )
    seen = dict(line.split("=", 1) for line in os.fsdecode(done.stdout).splitlines())
    seen.pop("__CF_USER_TEXT_ENCODING", None)  # macOS adds it
    assert seen == given


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, "None" if sys.version_info < (3, 15) else "C.UTF-8"),
        ({"LC_CTYPE": "C.UTF-8"}, "C.UTF-8"),
    ],
)
def test_locale_coercion_is_undone_without_proc(given, expected):
    code = (
        "import cavefilter.wrapper.process as e; e._INITIAL_ENVIRONMENT = '/missing';"
        "print(e.callers_environment().get('LC_CTYPE'))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=given, text=True).strip() == (
        expected
    )


@held_or_not
@pytest.mark.parametrize("name", ["PIPE", "XFSZ"])
def test_signals_that_python_ignores_are_not_ignored_by_the_child(make, flags, name):
    make(f"ulimit -c 0; kill -{name} $$; echo survived")
    done = run(*flags, "make")
    assert (done.returncode, done.stdout) == (subprocess.run(["make"]).returncode, b"")
    assert done.returncode < 0


def test_further_descriptors_reach_the_child(make):
    make("echo token >&7")
    subprocess.run(["sh", "-c", '"$0" make 7>seventh', CAVEFILTER], check=True)
    with open("seventh") as file:
        assert file.read() == "token\n"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_standard_stream_stays_closed(make, closed):
    make("for n in 0 1 2; do (: 9>&$n) && echo $n >> open; done; exit 4")
    seen = []
    for prefix in ([], [CAVEFILTER]):
        done = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *prefix, "make"], input=b"")
        with open("open") as file:
            seen.append((done.returncode, file.read()))
        os.unlink("open")
    assert seen[0] == seen[1]


def test_a_deleted_working_folder_does_not_stop_the_command(make):
    make("echo ran")
    text = 'mkdir gone; cd gone; rmdir ../gone; "$0" make'
    assert subprocess.check_output(["sh", "-c", text, CAVEFILTER]) == b"ran\n"


@held_or_not
def test_a_script_without_a_shebang_runs_in_sh(make, flags):
    make('echo "ran $1"', shebang="")
    assert run(*flags, "make", "all").stdout == b"ran all\n"


@held_or_not
def test_a_program_that_cannot_run_gets_the_shells_status(make, flags):
    def outcome(program):
        done = run(*flags, program)
        assert done.stdout == b""
        return done.returncode, done.stderr.decode().removeprefix(f"cavefilter: {program}: ")

    assert outcome("no-such-program") == (127, "command not found\n")
    assert outcome("./make") == (127, "no such file\n")
    assert outcome("./bin") == (126, "is a directory\n")
    make("", shebang="#!/no/such/interpreter")
    assert outcome("make") == (127, "its interpreter was not found\n")
    make("\0\1\2", shebang="")
    assert outcome("make") == (126, "exec format error\n")
    make("true").chmod(0o644)
    assert outcome("bin/make") == (126, "permission denied\n")


def test_no_program_is_a_usage_error():
    done = run("--no-compact", "--")
    assert done.returncode == 2
    assert b"no program given" in done.stderr


@pytest.mark.parametrize(
    ("typed", "runs", "compact"),
    [
        ("git status", "git status", True),
        ("--no-compact -- init x", "init x", False),
        ("-- --no-compact", "--no-compact", True),
        ("git diff main..HEAD --no-compact", "git diff main..HEAD", False),
        ("git -C sub show --no-compact HEAD", "git -C sub show HEAD", False),
        ("git diff -- a.py --no-compact", "git diff -- a.py", False),
        ("git stash show -p --no-compact", "git stash show -p", False),
        ("/usr/bin/diff -u a b --no-compact", "/usr/bin/diff -u a b", False),
        ("gh pr diff 7 --no-compact", "gh pr diff 7", False),
        ("git diff -- --no-compact b", None, True),
        ("git log -S --no-compact", None, True),
        ("git grep diff --no-compact", None, True),
        ("git commit -m --no-compact", None, True),
        ("grep -r -- --no-compact", None, True),
        ("echo diff --no-compact", None, True),
    ],
)
def test_only_our_own_words_are_taken(typed, runs, compact):
    assert arguments.split(typed.split()) == ((runs or typed).split(), compact)
