"""A project with cavefilter installed, and users' mods to put beside it."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support import client, product
from tests.support.parity import World

SECRET = "hunter2-secret"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
# Prints a verbose pytest run of N tests. Number BAD fails, with WORD in its message.
RUN = """#!/bin/sh
sleep 0.3
echo '============================= test session starts =============================='
echo "collected $1 items"; echo
seq "$1" | sed "s/.*/tests\\/test_orders.py::test_order[&] PASSED                  [ 50%]/;
  $2s/PASSED/FAILED/"
[ "$2" -le "$1" ] || { echo "== $1 passed in 1.00s == $3"; exit 0; }
cat <<END

=================================== FAILURES ===================================
________________________________ test_order[$2] ________________________________

>       assert charged == 1, "order $2 was charged twice $3"
E       AssertionError: order $2 was charged twice $3

tests/test_orders.py:9: AssertionError
=========================== short test summary info ============================
FAILED tests/test_orders.py::test_order[$2] - AssertionError: order $2 was charged twice $3
========================= 1 failed, $(($1 - 1)) passed in 1.00s =========================
END
exit 1
"""


class Project(World):
    def __init__(self, root, *init):
        super().__init__(root)
        self.write("bin/suite", RUN).chmod(0o755)
        self.data = self.home / ".local/share/cavefilter"
        self.trust(self.project)
        self.cavefilter("init", *init)

    def settle(self, **more):
        path = self.home / ".claude/settings.json"
        self.write(path, json.loads(path.read_text("utf-8")) | more)

    def add_mod(self, name, body):
        """`body` is that of `register(on)`."""
        folder = f"home/.claude/skills/{name}"
        self.write(f"{folder}/.claude-plugin/plugin.json", {"name": name})
        self.write(f"{folder}/hooks/hooks.json", {"modules": ["./register.js"]})
        self.write(f"{folder}/hooks/register.js", f"export function register(on) {{ {body} }}")

    def env(self, **more):
        return {"PATH": f"{self.root}/bin{os.pathsep}{PATH}", **more}

    @contextmanager
    def session(self, env=(), approve=True, **options):
        variables = self.env(**dict(env))
        with client.session(
            self.project, home=self.home, env=variables, approve=approve, **options
        ) as talk:
            yield talk

    def results(self, calls, **options):
        with self.session(**options) as talk:
            return talk.say("Go.", calls).results

    def texts(self, *commands, **options):
        return [each.text for each in self.results(list(map(client.bash, commands)), **options)]

    def rows(self):
        path = self.data / "history.jsonl"
        lines = path.read_text("utf-8").splitlines() if path.exists() else []
        return [json.loads(line) for line in lines if line]

    def doors(self):
        return [row["door"] for row in self.rows() if row["kind"] == "run" and row["filters"]]

    def stored(self):
        return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())

    def doctor(self):
        env = {"HOME": str(self.home), **self.env()}
        done = product.run("doctor", cwd=self.project, env=env)
        return done.returncode, " ".join(done.stdout.decode().split())


def children(project):
    """The ids of the mod's processes that belong to this home."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            is_child = b"--serve-mod" in (folder / "cmdline").read_bytes()
            if is_child and f"HOME={project.home}\0".encode() in (folder / "environ").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found
