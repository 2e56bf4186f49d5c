import subprocess
import sys

import pytest

pytestmark = pytest.mark.windows("uses a job object")


def test_the_program_ends_with_a_terminated_wrapper():
    program = "import time; print('ready', flush=True); time.sleep(60); print('survived')"
    argv = [sys.executable, "-m", "cavefilter", "--no-compact", sys.executable, "-c", program]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as wrapper:
        assert wrapper.stdout.readline().strip() == b"ready"
        wrapper.kill()
        assert wrapper.stdout.read() == b""
