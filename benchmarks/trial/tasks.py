"""Reads the tasks, makes a scratch checkout for one, and checks the work that was done in it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import venv
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.downloads import TOOLS, BenchmarkError, install, pip_folder

_CHECK_SECONDS = 600

# A path, a text that it holds, and what replaces that text.
Edit = list[str]


@dataclass(frozen=True)
class Task:
    """tasks.toml explains the fields."""

    name: str
    package: str
    prompt: str
    libraries: list[str] = field(default_factory=list)
    committed: list[Edit] = field(default_factory=list)
    uncommitted: list[Edit] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    check: str = ""
    solution: list[Edit] = field(default_factory=list)
    commands: str = ""
    answer: str = ""


def load(path: Path) -> list[Task]:
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        tasks = [Task(name, **table) for name, table in tables.items()]
    except (OSError, ValueError, TypeError) as error:
        raise BenchmarkError(f"cannot read the tasks in {path}: {error}") from None
    if unchecked := [task.name for task in tasks if not (task.tests or task.check)]:
        raise BenchmarkError(f"the task {unchecked[0]} has neither `tests` nor a `check`")
    return tasks


class Checkout:
    """A git repository, an empty home, and a Python environment that imports the package."""

    def __init__(self, task: Task, scratch: Path) -> None:
        self.task = task
        self.folder, self.home = scratch / "project", scratch / "home"
        self.programs = scratch / "venv" / "bin"
        self._source = _source(task.package)
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(self.programs), os.environ["PATH"]]),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.home.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.com\n")
        shutil.copytree(self._source, self.folder, ignore=shutil.ignore_patterns(".git"))
        self._make_environment(scratch / "venv")
        self.apply(task.committed)
        self.run("sh", "-c", "git init -q && git add -A && git commit -qm Import")
        self.apply(task.uncommitted)

    def apply(self, edits: list[Edit]) -> None:
        for name, old, new in edits:
            text = (self.folder / name).read_text("utf-8")
            if old not in text:
                raise BenchmarkError(f"in the task {self.task.name}, {name} lacks {old!r}")
            (self.folder / name).write_text(text.replace(old, new), "utf-8")

    def run(self, *argv: str) -> None:
        done = subprocess.run(
            argv,
            cwd=self.folder,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_CHECK_SECONDS,
        )
        if done.returncode:
            raise BenchmarkError(f"`{argv[0]}` failed:\n{(done.stdout + done.stderr)[-1500:]}")

    def fault(self, answer: str) -> str:
        """Why the task is not solved, or "". The package's own tests are put back first."""
        try:
            if self.task.tests:
                shutil.copytree(self._source / "tests", self.folder / "tests", dirs_exist_ok=True)
                self.run("python", "-m", "pytest", "-q", "-x", *self.task.tests)
            self.run("python", "-c", f"answer = {answer[-20_000:]!r}\n{self.task.check}")
        except (BenchmarkError, subprocess.TimeoutExpired) as error:
            return str(error)
        return ""

    def _make_environment(self, folder: Path) -> None:
        venv.create(folder, symlinks=True)
        paths = [self.folder / "src", self.folder, *map(pip_folder, self.task.libraries)]
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        (packages / "task.pth").write_text("".join(f"{path}\n" for path in paths), "utf-8")
        (self.programs / "pytest").write_text('#!/bin/sh\nexec python -m pytest "$@"\n')
        (self.programs / "pytest").chmod(0o755)


def verify(task: Task) -> None:
    """A check must fail on the task as it is set, and pass on its known solution."""
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(task, Path(scratch))
        if not checkout.fault(""):
            raise BenchmarkError(f"the task {task.name} passes its check with no work done")
        checkout.apply([[name, new, old] for name, old, new in task.committed] + task.solution)
        checkout.run("sh", "-c", task.commands)
        if fault := checkout.fault(task.answer):
            raise BenchmarkError(f"the solution of the task {task.name} fails its check. {fault}")


def _source(package: str) -> Path:
    """A folder as it is, or the unpacked source release that a requirement names."""
    if "==" not in package:
        if not Path(package).is_dir():
            raise BenchmarkError(f"{package} is neither a folder nor of the form NAME==VERSION")
        return Path(package)
    target = TOOLS / f"source-{package.replace('==', '-')}"
    if not target.is_dir():
        TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder]
            install(package, [*pip, "--no-binary", package.partition("==")[0], package])
            with tarfile.open(next(Path(folder).iterdir())) as archive:
                archive.extractall(f"{folder}/unpacked", filter="data")
            next(Path(folder, "unpacked").iterdir()).rename(target)
    return target
