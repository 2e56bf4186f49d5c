"""Puts a sample project into the state that a case needs, afresh for each run."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.cases.case import Case
from benchmarks.downloads import BenchmarkError, node_folder
from benchmarks.samples import web
from benchmarks.samples.project import Project, Step
from benchmarks.setups import environment


class Workshop:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._env = environment(scratch)
        self._built: dict[tuple[Step, ...], Path] = {}
        self._obstacles: dict[str, str] = {}

    def obstacle(self, case: Case) -> str:
        """Why `case` cannot run on this machine, or ""."""
        for probe in case.probes:
            if probe not in self._obstacles:
                done = subprocess.run(probe, shell=True, env=self._env, capture_output=True)
                self._obstacles[probe] = f"`{probe}` fails" if done.returncode else ""
            if self._obstacles[probe]:
                return self._obstacles[probe]
        if web.link_packages not in case.steps:
            return ""
        if "packages" not in self._obstacles:
            try:
                node_folder()
                self._obstacles["packages"] = ""
            except BenchmarkError as error:
                self._obstacles["packages"] = str(error).partition(":")[0]
        return self._obstacles["packages"]

    def fresh(self, steps: Sequence[Step]) -> Path:
        """Always at the same path, since paths in an output cost tokens."""
        source, target = self._build(tuple(steps)), self._scratch / "work"
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True)
        if (target / "app" / ".git").exists():
            # Or else the timed command would have to hash every file again.
            Project(target / "app", self._env).shell("git status")
        return target / "app"

    def _build(self, steps: tuple[Step, ...]) -> Path:
        if steps not in self._built:
            source = self._build(steps[:-1]) if steps[1:] else None
            folder = self._scratch / f"sample-{len(self._built)}"
            if source:
                shutil.copytree(source, folder, symlinks=True)
            (folder / "app").mkdir(parents=True, exist_ok=True)
            steps[-1](Project(folder / "app", self._env))
            self._built[steps] = folder
        return self._built[steps]
