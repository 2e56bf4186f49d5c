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
from cavefilter.model.setup import Check, Setup, TrialFailed
from cavefilter.store import last_run
from cavefilter.store.last_run import LastRun

_DISABLE = "CAVEFILTER_DISABLE"
# A hook also runs as a conversation starts, so it may be a little later than a mod that is live.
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
        init = installs.command("init", agent)
        yield Check("fail", f"The hooks are not installed. Run `{init}`.")
    to_try: dict[object, Path] = {}
    for install in found:
        path, init = install.hooks.path, install.command("init")
        try:
            outdated = install.outdated()
        except SettingsError as error:
            yield Check("fail", str(error))
            continue
        # Current personal hooks are all alike, so one trial serves them.
        to_try.setdefault(path if outdated or install.scope.kind == "shared" else None, path)
        if outdated:
            yield Check("fail", f"{outdated[0]} is incomplete or outdated. Run `{init}`.")
        else:
            yield Check("ok", f"The hooks are in {path}.")
    if found:
        yield _launcher(found[0])
    yield from setup.checks(root)
    if found or elsewhere:
        yield from _evidence(agent, setup, root)
    yield from (Check("note", line) for line in setup.unsaved(root))
    for path in to_try.values():
        try:
            for step in setup.round_trip(path):
                yield Check("ok", f"Round trip: {step}.")
        except (TrialFailed, OSError) as error:
            yield Check("fail", f"Round trip: {error}")


def of_cavefilter(root: Path) -> Iterator[Check]:
    yield from _config(root)
    yield _store()


def _evidence(agent: str, setup: Setup, root: Path) -> Iterator[Check]:
    """Report the client's version, and what it was last seen to do with our hook or mod."""
    way, run = _last_run(agent)
    seen = run.client_version if run else ""
    version, title = trial.client_version(setup.program) or seen, setup.title
    if version == setup.tested_version:
        yield Check("ok", f"{title} {version} is the version that cavefilter was tested with.")
    else:
        which = f"{title} {version} is untested" if version else f"{title}'s version is unknown"
        yield Check("note", f"{which}: cavefilter was tested with {setup.tested_version}.")
    if run:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.time))
        yield Check("ok", f"Our {way} last ran at {when}, under {f'{title} {seen}'.strip()}.")
        if run.obstacle:
            yield Check("fail", f"{run.obstacle} That was at its last run; a new one checks again.")
    else:
        remedy = "Start a conversation, and run `doctor` again."
        yield Check("note", f"{title} has not yet been seen to run our hook. {remedy}")
    yield from setup.way_in(root, version, way)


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
    for key in ("hook.rewrite", "hook.replace_output"):
        if not (loaded.is_off or loaded.flag(key)):
            yield Check("note", f"{key} is off in {_file_that_clears(key, root)}.")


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
