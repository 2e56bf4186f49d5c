"""The three things compared: a scratch home with no hooks, with rtk's, or with ours."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.downloads import BenchmarkError, rtk_folder
from cavefilter.store.history import History

Json = dict[str, Any]

RAW, RTK, OURS = NAMES = ("raw", "rtk", "cavefilter")
INIT = {RTK: ["rtk", "init", "--global", "--auto-patch"], OURS: ["cavefilter", "init"]}


def environment(home: Path) -> dict[str, str]:
    """Nothing of the user's own comes along but PATH and the place of the Rust toolchains."""
    folders = [rtk_folder(), Path(sys.executable).parent, os.environ["PATH"]]
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join(map(str, folders)),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "SHELL": "/bin/bash",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")),
        "RTK_TELEMETRY_DISABLED": "1",
        "CAVEFILTER_VOCABULARY_URL": "",
        "CARGO_NET_OFFLINE": "true",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "npm_config_offline": "true",
        "npm_config_update_notifier": "false",
        "GIT_CONFIG_NOSYSTEM": "1",
        # So that a commit has the same hash in every run.
        "GIT_AUTHOR_DATE": "2025-03-01T10:00:00Z",
        "GIT_COMMITTER_DATE": "2025-03-01T10:00:00Z",
    }


class Setup:
    """A new home where the tool's own `init` has run, and `allowed` programs need no prompt."""

    def __init__(self, name: str, scratch: Path, allowed: Sequence[str]) -> None:
        self.name = name
        self.home = Path(tempfile.mkdtemp(prefix="home-", dir=scratch))
        self.env = environment(self.home)
        self.store = self.home / ".local" / "share" / "cavefilter"
        path = self.home / ".claude" / "settings.json"
        path.parent.mkdir()
        rules = [f"Bash({program}:*)" for program in allowed]
        path.write_text(json.dumps({"permissions": {"allow": rules}}))
        if name in INIT:
            self.run(INIT[name])
        self.hooks: Json = json.loads(path.read_text()).get("hooks", {})

    def run(self, argv: Sequence[str]) -> str:
        done = subprocess.run(
            argv, env=self.env, cwd=self.home, input="", capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise BenchmarkError(f"`{' '.join(argv)}` failed: {done.stdout}{done.stderr}")
        return done.stdout

    def wrapped_runs(self) -> int:
        """How many commands really ran through the tool, by its own records."""
        if self.name == RTK:
            for path in self.home.glob("**/rtk/history.db"):
                with closing(sqlite3.connect(path)) as database:
                    return int(database.execute("select count(*) from commands").fetchone()[0])
        rows = History(str(self.store)).rows()
        return sum(1 for row in rows if row and row["kind"] == "run" and row["filters"])


def all_setups(scratch: Path, allowed: Sequence[str]) -> list[Setup]:
    return [Setup(name, scratch, allowed) for name in NAMES]
