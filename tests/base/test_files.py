import subprocess
import sys

import pytest

from cavefilter.base import files

WRITERS, ROUNDS = 4, 500


def in_parallel(body, path):
    """Runs `body` in several processes, which start at the same moment."""
    head = "import sys\nfrom cavefilter.base.files import *\npath, me = sys.argv[1:]\n"
    script = f"{head}print(flush=True)\nsys.stdin.read()\n{body}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [
        subprocess.Popen([sys.executable, "-c", script, path, str(number)], **pipes)
        for number in range(WRITERS)
    ]
    for child in children:
        child.stdout.readline()
        child.stdout.close()
    for child in children:
        child.stdin.close()
    assert [child.wait() for child in children] == [0] * WRITERS


def test_parallel_appends_lose_no_row(tmp_path):
    path = tmp_path / "rows"
    in_parallel(f"for n in range({ROUNDS}): append(path, f'{{me}} {{n}}\\n'.encode())", path)
    expected = [f"{writer} {n}" for writer in range(WRITERS) for n in range(ROUNDS)]
    assert sorted(path.read_bytes().decode().split("\n")[:-1]) == sorted(expected)


def test_a_lock_makes_read_and_replace_one_step(tmp_path):
    path = tmp_path / "count"
    step = "write_atomically(path, b'%d' % (int(read_bytes(path) or 0) + 1))"
    in_parallel(f"for _ in range(50):\n with Lock(path + '.lock'): {step}", path)
    assert int(path.read_bytes()) == WRITERS * 50


def test_a_locked_file_can_be_read_and_appended_to_but_not_locked_again(tmp_path):
    path = str(tmp_path / "state")
    with files.Lock(path):
        files.append(path, b"row\n")
        assert files.read_bytes(path) == b"row\n"
        with pytest.raises(TimeoutError), files.Lock(path, patience=0):
            pass
    with files.Lock(path, patience=0):
        pass
