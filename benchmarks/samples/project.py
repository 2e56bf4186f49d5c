"""A sample project's folder, with the few operations that building one takes."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from benchmarks.downloads import BenchmarkError


@dataclass(frozen=True)
class Project:
    path: Path
    env: dict[str, str]

    def write(self, name: str, text: str) -> None:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")

    def read(self, name: str) -> str:
        return (self.path / name).read_text(encoding="utf-8")

    def append(self, name: str, text: str) -> None:
        self.write(name, self.read(name) + text)

    def replace(self, name: str, old: str, new: str) -> None:
        if old not in self.read(name):
            raise BenchmarkError(f"the sample file {name} does not hold {old!r}")
        self.write(name, self.read(name).replace(old, new))

    def shell(self, script: str, **variables: str) -> None:
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.path,
            env=self.env | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise BenchmarkError(f"`{script}` failed in a sample: {done.stdout}{done.stderr}")


Step = Callable[[Project], None]
