"""Waits on conditions. The deadline only turns a hang into a failure."""

import os
import select
import time

DEADLINE = 40


def wait_until(condition):
    end = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)


def read_until(descriptor, wanted):
    seen = b""
    end = time.monotonic() + DEADLINE
    while wanted not in seen:
        assert select.select([descriptor], [], [], max(0, end - time.monotonic()))[0], seen
        data = os.read(descriptor, 65536)
        assert data, seen
        seen += data
    return seen
