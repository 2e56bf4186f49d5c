import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

_FOREIGN = (
    *("CAVEFILTER", "XDG_", "GIT_", "NO_COLOR", "FORCE_COLOR", "BASH_MAX_OUTPUT_LENGTH"),
    *("CLAUDE", "ANTHROPIC", "CODEX", "OPENAI", "GEMINI", "COPILOT", "OPENCODE", "SANDBOX"),
)


# The markers that tie a test to some systems, and whether this is one of them.
_SYSTEMS = {
    "posix": os.name == "posix",
    "linux": sys.platform == "linux",
    "windows": os.name == "nt",
}
_POSIX_TOOLS = ("git", "diff", "grep", "make", "sh", "bash")
_NUMBERS = itertools.count()
collect_ignore = [] if os.name == "posix" else ["client"]
# Where .ci/programs puts PowerShell if it is not on PATH.
_OWN_PWSH = Path(__file__).parents[1] / ".client" / "pwsh" / "bin"


def pytest_report_header():
    return ["tests/client is left out: a POSIX shell drives the clients"] if collect_ignore else []


def pytest_addoption(parser):
    parser.addoption(
        "--agents", action="store_true", help="also run the four other agents' clients"
    )
    parser.addoption(
        "--require-programs",
        action="store_true",
        help="fail a test that needs a missing program, instead of skipping it",
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--agents"):
        unasked = [item for item in items if item.get_closest_marker("agents")]
        items[:] = [item for item in items if not item.get_closest_marker("agents")]
        config.hook.pytest_deselected(items=unasked)


def pytest_runtest_setup(item):
    for name, is_this_system in _SYSTEMS.items():
        for marker in item.iter_markers(name):
            (reason,) = marker.args
            if not is_this_system:
                pytest.skip(f"{name} only: {reason}")
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            _find(program, item.config)


def _find(program, config, path=None):
    if found := shutil.which(program, path=path):
        return found
    give_up = pytest.fail if config.getoption("--require-programs") else pytest.skip
    return give_up(f"needs {program} on PATH")


@pytest.fixture(scope="session")
def pwsh(pytestconfig):
    """The path of PowerShell 7."""
    return _find("pwsh", pytestconfig, f"{os.environ['PATH']}{os.pathsep}{_OWN_PWSH}")


def pytest_configure(config):
    if os.name == "nt":
        _adapt_to_windows(config)
        return
    # `nohup` and `&` leave signals ignored, and the programs under test would inherit that.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            # Unlike ignoring, a handler is not inherited.
            signal.signal(number, lambda *_: None)


def _adapt_to_windows(config):
    """A test's files hold UTF-8 and its own line ends, and a missing POSIX tool skips it."""

    def write_text(path, text, encoding="utf-8", errors=None, newline=""):
        with path.open("w", encoding=encoding, errors=errors, newline=newline) as file:
            return file.write(text)

    def read_text(path, encoding="utf-8", errors=None):
        with path.open(encoding=encoding, errors=errors) as file:
            return file.read()

    def start(process, args, *more, usual=subprocess.Popen.__init__, **options):
        if isinstance(args, list | tuple) and args[0] in _POSIX_TOOLS:
            _find(args[0], config)
        usual(process, args, *more, **options)

    Path.write_text, Path.read_text, subprocess.Popen.__init__ = write_text, read_text, start


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets an empty HOME, so that none can reach the developer's own settings."""
    # `mktemp` would list all earlier folders to number this one, which is slow under wine.
    folder = tmp_path_factory.getbasetemp() / "homes" / f"home{next(_NUMBERS)}"
    folder.mkdir(mode=0o700, parents=True)
    for name in [name for name in os.environ if name.startswith(_FOREIGN)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    if os.name == "nt":
        monkeypatch.setenv("USERPROFILE", str(folder))
        monkeypatch.setenv("APPDATA", str(folder / "AppData" / "Roaming"))
        monkeypatch.setenv("LOCALAPPDATA", str(folder / "AppData" / "Local"))
    monkeypatch.setenv("CAVEFILTER_VOCABULARY_URL", "")  # no test may try a download
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "dev")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "dev@example.com")
    return folder
