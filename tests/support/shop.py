"""A project with a failing suite and many search hits, for an agent that has our hooks."""

import os
import sys
from pathlib import Path

from cavefilter.base import places
from cavefilter.model import markers
from cavefilter.store.history import History
from tests.support import agents, product

FAILING = range(7, 300, 40)
TESTS = f"{product.QUOTED_PYTHON} -B -m pytest -v -p no:cacheprovider"
SEARCH = "grep -rn compute source"
PATH = os.pathsep.join([str(Path(sys.executable).parent), agents.SYSTEM_PATH])
ENV = {"PATH": PATH, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
# It fails with the status that blocks a call, after half a reply, or else it hangs.
BROKEN_INSTALL = "#!/bin/sh\ngrep -q hangs && sleep 3\necho '{\"dec'; echo bad >&2; exit 2\n"


def make(folder, hits=450):
    product.git(folder, "init", "-q")
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_orders.py").write_text(
        'import pytest\n\n\n@pytest.mark.parametrize("n", range(300))\ndef test_order(n):\n'
        f'    assert n not in {FAILING!r}, f"order {{n}} was charged twice"\n'
    )
    (folder / "source" / "billing").mkdir(parents=True)
    for first in range(0, hits, 50):
        lines = (f"total_{n} = compute({n * 37})  # é\n" for n in range(first, first + 50))
        (folder / "source" / "billing" / f"module_{first}.py").write_text("".join(lines), "utf-8")
    return folder


def cavefilter(*arguments, cwd, status=0):
    done = product.run(*arguments, cwd=cwd, env=ENV)
    text = (done.stdout + done.stderr).decode()
    assert done.returncode == status, text
    return " ".join(text.split())


def has_every_failure(text):
    messages = [f"order {n} was charged twice" for n in FAILING]
    return all(fact in text for fact in ("8 failed, 292 passed", *messages))


def recall_of(text):
    return text.rpartition("[shortened; full output: ")[2].partition("]")[0]


def original_of(text):
    return product.run("recall", markers.ids_in(text)[-1]).stdout.decode()


def rows(kind):
    return [row for row in History(places.data_dir()).rows() if row["kind"] == kind]


def files_in(*folders):
    found = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.read_bytes() for path in found if path.is_file()}
