"""Runs a search in a child process that ends itself when its time is up.

A regular expression can backtrack for years. No thread can interrupt it, and Windows has no timer
signal, but faulthandler's watchdog works everywhere, and also if the parent has been killed.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import cavefilter

T = TypeVar("T")

SECONDS = 5
_SECONDS_PER_MEGABYTE = 0.5
_CHILD = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as it; it.serve()"


def limited(search: Callable[..., Iterator[T | None]], *arguments: Any) -> Iterator[T]:
    """What the module-level generator `search` yields, or raises. Raises TimeoutError.

    It yields None for each megabyte that it has searched, which earns back some of its time.
    """
    packages = os.path.dirname(cavefilter.__path__[0])
    command = [sys.executable, "-I", "-S", "-Wignore", "-c", _CHILD, packages]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        try:
            with child.stdin:
                pickle.dump((search, arguments), child.stdin)
            while not isinstance(value := pickle.load(child.stdout), Exception):
                yield value
        except EOFError:
            raise TimeoutError from None
        finally:
            child.kill()
    if not isinstance(value, StopIteration):
        raise value


def serve() -> None:
    """The child's side. Its clock stands still while it waits for the parent to read."""
    search, arguments = pickle.load(sys.stdin.buffer)
    values, seconds = search(*arguments), float(SECONDS)
    value: object = None
    with open(os.devnull, "wb") as nowhere:
        while not isinstance(value, Exception):
            faulthandler.dump_traceback_later(max(seconds, 0.001), exit=True, file=nowhere)
            start = time.monotonic()
            try:
                value = next(values)
            except Exception as error:
                value = error
            faulthandler.cancel_dump_traceback_later()
            seconds -= time.monotonic() - start
            if value is None:
                seconds = min(seconds + _SECONDS_PER_MEGABYTE, SECONDS)
            else:
                pickle.dump(value, sys.stdout.buffer)
                sys.stdout.buffer.flush()
