"""Runs a parser in a child process whose memory and CPU time are limited.

A limit on the file's size is not enough, because a parser's memory can grow with the square of the
input: 10 kB of `a<a<a<` take over 300 MB as Java, and 40 kB of `a.a.a.` take 1.5 GB as TOML.
"""

import faulthandler
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

_MAX_ADDED_BYTES = 128 << 20
_MAX_CPU_SECONDS = 10

_Result = TypeVar("_Result")


class LimitExceeded(Exception):
    """The function needed more memory or CPU time than it is allowed."""


if sys.platform == "linux":
    import resource

    def run_limited(function: Callable[[], _Result]) -> _Result:
        """Return or raise what `function` does, or raise LimitExceeded."""
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        address_space = pages * resource.getpagesize()
        reader, writer = os.pipe()
        with open(reader, "rb") as from_child, open(writer, "wb") as to_parent:
            if (pid := os.fork()) == 0:
                try:
                    # tree-sitter crashes when it runs out of memory, which needs no report.
                    faulthandler.disable()
                    _lower_limit(resource.RLIMIT_CORE, 0)
                    _lower_limit(resource.RLIMIT_CPU, _MAX_CPU_SECONDS)
                    _lower_limit(resource.RLIMIT_AS, address_space + _MAX_ADDED_BYTES)
                    to_parent.write(_pickled_outcome(function))
                    to_parent.flush()
                finally:
                    os._exit(0)
            to_parent.close()
            pickled = from_child.read()
        with suppress(ChildProcessError):  # our caller may ignore SIGCHLD
            os.waitpid(pid, 0)
        try:
            outcome: _Result | Exception = pickle.loads(pickled)
        except (EOFError, pickle.UnpicklingError):  # the child died before it had answered
            raise LimitExceeded from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _lower_limit(kind: int, limit: int) -> None:
        current = resource.getrlimit(kind)[0]
        if current == resource.RLIM_INFINITY or current > limit:
            resource.setrlimit(kind, (limit, limit))

    def _pickled_outcome(function: Callable[[], object]) -> bytes:
        try:
            return pickle.dumps(function())
        except MemoryError:
            return pickle.dumps(LimitExceeded())
        except Exception as error:
            return pickle.dumps(error)

else:

    def run_limited(function: Callable[[], _Result]) -> _Result:
        """Call `function` without limits, which other systems do not enforce in this way."""
        return function()
