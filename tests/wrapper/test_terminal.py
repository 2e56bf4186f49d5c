"""The wrapper on a real pseudo-terminal."""

import os
import signal
import sys
from pathlib import Path

import pytest

from cavefilter.wrapper.job import ends_with_question
from tests.wrapper.waiting import DEADLINE, read_until, wait_until

pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals")
fcntl, termios = pytest.importorskip("fcntl"), pytest.importorskip("termios")

SIGN = b"[cavefilter: running"
COUNT_INTERRUPTS = """
import pathlib, signal, time
count = []
signal.signal(signal.SIGINT, lambda *args: count.append(1))
pathlib.Path("ready").touch()
while not count:
    time.sleep(0.001)
time.sleep(0.6)
print(len(count), "interrupts")
"""


@pytest.fixture
def on_terminal(start):
    """Starts `cavefilter make` in the foreground of a terminal, whose other end it returns too."""
    keyboard, terminal = pty.openpty()

    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    yield lambda: (
        start("make", env={"TERM": "xterm"}, preexec_fn=take_terminal, **streams),
        keyboard,
    )
    os.close(keyboard)
    os.close(terminal)


def test_a_long_command_shows_a_sign_of_life_that_is_erased(make, on_terminal):
    make("echo first; until [ -e go ]; do sleep .05; done; echo last")
    _, keyboard = on_terminal()
    screen = read_until(keyboard, SIGN)
    assert b"first" not in screen
    Path("go").touch()
    screen += read_until(keyboard, b"last\r\n")
    assert screen.endswith(b"\x1b8\x1b[Kfirst\r\nlast\r\n")


@pytest.mark.parametrize(
    "ask", ["printf 'Continue? [Y/n] '", "printf 'Name: ' >&2", "echo 'Pick one'; stty -icanon"]
)
def test_a_prompt_is_shown_and_can_be_answered(make, on_terminal, ask):
    make(f'echo plan; {ask}; read answer; echo "got $answer"')
    process, keyboard = on_terminal()
    read_until(keyboard, b"plan\r\n")
    os.write(keyboard, b"yes\n")
    read_until(keyboard, b"got yes")
    assert process.wait(DEADLINE) == 0


def test_the_sign_never_goes_back_over_a_prompt_on_the_terminal(make, on_terminal):
    make("printf 'Username: ' > /dev/tty; read name < /dev/tty")
    _, keyboard = on_terminal()
    after = read_until(keyboard, SIGN).partition(b"Username: ")[2]
    assert after.startswith(b"\x1b[K\x1b7")
    assert b"\r" not in after


def test_held_output_is_not_printed_into_a_password_prompt(make, on_terminal):
    make("echo held; stty -echo; printf 'Password: ' > /dev/tty; sleep 1; echo done > /dev/tty")
    _, keyboard = on_terminal()
    assert b"Password: done\r\n" in read_until(keyboard, b"held").replace(b"\x1b[K", b"")


def test_ctrl_c_reaches_the_child_once(make, on_terminal):
    make(COUNT_INTERRUPTS, shebang=f"#!{os.path.realpath(sys.executable)}")
    _, keyboard = on_terminal()
    wait_until(Path("ready").exists)
    os.write(keyboard, b"\x03")
    assert b"1 interrupts" in read_until(keyboard, b"interrupts")


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who sent a signal")
def test_sigint_from_another_process_is_forwarded_at_a_terminal(make, on_terminal):
    make(COUNT_INTERRUPTS, shebang=f"#!{os.path.realpath(sys.executable)}")
    process, keyboard = on_terminal()
    wait_until(Path("ready").exists)
    process.send_signal(signal.SIGINT)
    assert b"1 interrupts" in read_until(keyboard, b"interrupts")


@pytest.mark.parametrize(
    ("output", "asks"),
    [
        (b"Do you want to continue? [Y/n] ", True),
        (b"(Pdb) ", True),
        (b"Ok to proceed? (y) ", True),
        (b"\x1b[1mEnter a value:\x1b[0m \x1b[0m", True),
        (b"Overwrite it?\n", True),
        (b"Press ENTER to go on\n", True),
        (b"tests/test_a.py ..", False),
        (b"tests/test_a.py::test_b[1] ", False),
        (b"tests/test_a.py ....   [ 50%]", False),
        (b"test parser::slow ... ", False),
        (b"Building:\n", False),
        (b"", False),
    ],
)
def test_questions_are_told_from_progress(output, asks):
    assert ends_with_question(output) is asks
