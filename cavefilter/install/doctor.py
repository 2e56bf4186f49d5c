"""The checks behind `cavefilter doctor`. None of them changes anything."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from cavefilter import agents, config
from cavefilter.agents import trial
from cavefilter.base import places
from cavefilter.base.settings import SettingsError
from cavefilter.engine.user import user_filters
from cavefilter.install import installs, launcher
from cavefilter.install.installs import Install
from cavefilter.model.setup import Check, Level, Setup, TrialFailed
from cavefilter.store import last_run
from cavefilter.store.last_run import LastRun

_DISABLE = "CAVEFILTER_DISABLE"
_WAYS_TO_COMPACT = ["hook.rewrite", "hook.replace_output"]
# A hook also runs as the client starts, so it may be a little later than a mod that is live.
_SAME_START_SECONDS = 60


def agents_in_use(root: Path) -> list[str]:
    """Return those that have the hooks here, or else the one that a bare `init` is for."""
    return [
        agent
        for agent, setup in installs.setups().items()
        if installs.present(agent, root) or any(setup.other_sources(root))
    ] or [agents.DEFAULT]


def of_agent(agent: str, root: Path) -> Iterator[Check]:
    setup, found = installs.setups()[agent], installs.present(agent, root)
    elsewhere = list(setup.other_sources(root))
    enough = " The hooks from `init` are here as well, and one of the two is enough." * bool(found)
    yield from (Check("note", line + enough) for line in elsewhere)
    if not (found or elsewhere):
        yield Check(
            "fail", f"The hooks are not installed. Run `{installs.command('init', agent)}`."
        )
        yield from setup.checks(root)
        return
    files = {install: _files(install) for install in found}
    yield from files.values()
    if found:
        yield _launcher(found[0])
    yield from _client(agent, setup, root)
    yield from (Check("note", line) for line in setup.unsaved(root))
    # Hooks that are not current say nothing about how this release works.
    for install in (each for each in found if files[each].level == "ok"):
        try:
            for step in setup.round_trip(install.hooks.path):
                yield Check("ok", f"Round trip: {step}.")
        except (TrialFailed, OSError) as error:
            yield Check("fail", f"Round trip: {error}")


def after_init(setup: Setup, root: Path) -> list[str]:
    """Return what still stands in the way of a fresh install."""
    checks = [*setup.checks(root), *setup.way_in(root, "", "")]
    return list(dict.fromkeys(check.text for check in checks if check.level != "ok"))


def of_cavefilter(root: Path) -> Iterator[Check]:
    yield from _config(root)
    yield _store()


def _files(install: Install) -> Check:
    try:
        outdated = install.outdated()
    except SettingsError as error:
        return Check("fail", str(error))
    if outdated:
        init = install.command("init")
        return Check("fail", f"{outdated[0]} is incomplete or outdated. Run `{init}`.")
    return Check("ok", f"The hooks are in {install.hooks.path}.")


def _client(agent: str, setup: Setup, root: Path) -> Iterator[Check]:
    """Report the client's version and settings, and what it last did with our hook or mod."""
    way, run = _last_run(agent)
    title, seen = setup.title, run.client_version if run else ""
    yield _version(setup, trial.client_version(setup.program) or seen)
    if run:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.time))
        yield Check("ok", f"Our {way} last ran at {when}, under {f'{title} {seen}'.strip()}.")
    else:
        remedy = "Start a conversation, and run `doctor` again."
        yield Check("note", f"{title} has not yet been seen to run our hook. {remedy}")
    yield from (checks := list(setup.checks(root)))
    ways = list(setup.way_in(root, seen, way))
    # Some obstacles show only in a conversation, such as a mod that no settings file names.
    if run and run.obstacle and all(check.level != "fail" for check in checks + ways):
        yield from (check for check in ways if check.level != "ok")
        yield Check("fail", f"{run.obstacle} That was at its last run; a new one checks again.")
    else:
        yield from ways


def _version(setup: Setup, version: str) -> Check:
    title = setup.title
    if version == setup.tested_version:
        return Check("ok", f"{title} {version} is the version that cavefilter was tested with.")
    state = f"{title} {version} is untested"
    if not version:
        state = f"{title}'s version is unknown, as `{setup.program} --version` does not run"
    return Check("note", f"{state}: cavefilter was tested with {setup.tested_version}.")


def _last_run(agent: str) -> tuple[str, LastRun | None]:
    """Return the way in that was live last, and its run."""
    runs = [
        (run.time + _SAME_START_SECONDS * (way == last_run.MOD), way, run)
        for folder in places.data_dirs()
        for way in (last_run.MOD, last_run.HOOK)
        if (run := last_run.load(folder, agent, way))
    ]
    return max(runs, key=lambda each: each[0])[1:] if runs else ("", None)


def _launcher(install: Install) -> Check:
    if launcher.is_current():
        return Check("ok", f"The launcher {launcher.path()} starts this installation.")
    state = "is stale: it does not start this installation"
    if not launcher.path().exists():
        state = "is missing"
        # A teammate has run no `init`.
        if install.scope.kind == "shared" and (program := shutil.which("cavefilter")):
            return Check("ok", f"The hooks start {program}, which is on PATH.")
    init = install.command("init")
    return Check("fail", f"The launcher {launcher.path()} {state}. Run `{init}`.")


def _config(root: Path) -> Iterator[Check]:
    loaded, shared = config.load(), config.project_path(str(root))
    for problem in loaded.problems:
        yield Check("fail", problem)
    if not loaded.problems:
        yield Check("ok", "The configuration has no problems.")
        if os.path.exists(shared):
            yield Check("ok", f"The project's settings in {shared} apply.")
    for problem in user_filters.problems(str(root)):
        yield Check("note", problem)
    if loaded.is_broken:
        yield Check("note", config.OFF_UNTIL_FIXED)
    for reason, remedy in turned_off(loaded, root):
        yield Check("fail", f"cavefilter is off: {reason}. {remedy}.")
    off = [key for key in _WAYS_TO_COMPACT if not (loaded.is_off or loaded.flag(key))]
    for key in off:
        level: Level = "fail" if off == _WAYS_TO_COMPACT else "note"
        yield Check(level, f"{key} is off in {_file_that_clears(key, root)}.")


def turned_off(loaded: config.Config, root: Path) -> Iterator[tuple[str, str]]:
    """Yield each switch that is off in the project at `root`, and what turns it on."""
    if config.disabled():
        yield f"{_DISABLE} is set", "Unset it"
    for setup in installs.setups().values():
        setters = [(path, names) for path, names in setup.variables(root) if _DISABLE in names]
        for path, names in setters[-1:]:
            if config.disabled(names):
                yield f"{_DISABLE} is set for {setup.title} in {path}", "Remove it there"
    if loaded.is_off and not loaded.is_broken:
        file = _file_that_clears("enabled", root)
        flag = "" if file == config.config_path() else " --project"
        yield f"`enabled` is false in {file}", f"Run `cavefilter on{flag}`"


def _file_that_clears(switch: str, root: Path) -> str:
    """Return the config file that has set `switch` to false."""
    own = config.load(os.path.abspath(os.sep))  # outside any project
    is_own = own.values[switch] is False
    return config.config_path() if is_own else config.project_path(str(root))


def _store() -> Check:
    root = Path(places.data_dir())
    existing = next(folder for folder in (root, *root.parents) if os.path.lexists(folder))
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"probe")
        for path in root.iterdir() if root == existing else ():
            if not os.access(path, os.W_OK):
                return Check("fail", f"{path} in the store is not writable.")
    except OSError as error:
        cause = f"is not writable ({error.strerror}), so nothing is cut or counted"
        return Check("fail", f"The store {root} {cause}.")
    return Check("ok", f"The store {root} is writable.")
