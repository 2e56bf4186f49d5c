"""Finds the program behind a launcher: `pytest` in `timeout 60 uv run python -m pytest`."""

from __future__ import annotations

from cavefilter.shell import is_assignment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

Argv = tuple[str, ...]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIEWERS = word_set("awk bat batcat cat head less more nl pr sed tac tail")
# The program's name is stored, and an argument may be a secret. So a word that could be either is
# taken for a program only if it is one of these, or a launcher.
_WELL_KNOWN = VIEWERS | word_set(
    "base64 bash biome bun cargo cavefilter coverage deno diff docker dotnet echo eslint fd find "
    "gh git go gradle grep jest jq kubectl ls make mocha mvn mypy next node npm pip playwright "
    "pnpm podman poetry pre-commit prettier printf pyright pytest python rg rspec ruff sh ssh tox "
    "tsc uv vite vitest wc yarn zsh"
)
# Options that take no value in any launcher.
_SWITCHES = word_set(
    "-- --active --all-extras --all-groups --all-packages --dev --frozen --isolated --locked "
    "--no-dev --no-install --no-project --no-sync --offline --quiet --silent --yes -0 -q -y"
)
_UV = (
    "--with -w --with-requirements --with-editable --python -p --project --directory --package "
    "--extra --no-extra --group --only-group --no-group --env-file --from --index --color "
    "--default-index --index-url --extra-index-url"
)
# Words that start another program -> their options that take a value.
_LAUNCHERS = {
    "env": "-u -C --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "nohup": "",
    "busybox": "",
    "time": "-f -o",
    "command": "",
    "exec": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g",
    "xargs": "-I -n -P -L -d -s",
    "xvfb-run": "-s -n",
    "uvx": _UV,
    "uv run": _UV,
    "uv tool run": _UV,
    "poetry run": "",
    "pdm run": "",
    "pipenv run": "",
    "pixi run": "-e --environment --manifest-path",
    "pipx run": "--spec",
    "conda run": "-n -p",
    "bundle exec": "",
    "mise exec": "",
    "mise x": "",
    "cross-env": "",
    "go tool": "",
    "npx": "-p --package -w --workspace --registry",
    "bunx": "-p --package",
    "bun x": "-p --package",
    "npm exec": "-w --workspace --package",
    "pnpm exec": "",
    "pnpm dlx": "",
    "yarn exec": "",
    "yarn dlx": "",
}
# Programs with options before their subcommand -> those that take a value.
_GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "npm": "--prefix -w --workspace",
    "pnpm": "--filter -F -C --dir",
    "yarn": "--cwd",
    "poetry": "-C --directory -P --project",
    "uv": "--project --directory",
    "cargo": "--color -C --config",
    "go": "-C",
    "docker": "--context -H --host",
    "kubectl": "-n --namespace --context --kubeconfig",
    "terraform": "",
}
_PYTHON_FLAGS = "bBdEIOPqsSuv"
# Options of Python and of `coverage run` that take a value.
_PYTHON_VALUES = ("-W", "-X", "--source", "--include", "--omit", "--rcfile", "--data-file")
_SAME_AS = {"pip3": "pip", "py.test": "pytest", "gradlew": "gradle", "mvnw": "mvn", "gmake": "make"}
_SCRIPT_RUNNERS = frozenset(("make", "just", "task", "tox", "nox", "rake", "turbo", "nx"))
_PACKAGE_RUNNERS = frozenset(("npm", "pnpm", "yarn", "bun"))
# These run a package's own program when no script has the name.
_BARE_RUNNERS = frozenset(("pnpm", "yarn", "bun"))
_PACKAGE_PROGRAMS = frozenset(
    ("jest", "vitest", "playwright", "tsc", "eslint", "biome", "prettier", "vite", "next")
)
_NOT_SCRIPTS = frozenset((
    "add", "adduser", "config", "create", "help", "info", "init", "link", "list", "login", "logout",
    "ls", "publish", "version", "view", "whoami", "why", "--help", "--version", "-h", "-v",
))  # fmt: skip
_DEEPEST = 16


def program_name(word: str) -> str:
    r"""`/usr/bin/python3.12` and `C:\Python\PYTHON.EXE` are both `python`."""
    name = word.rpartition("/")[2].rpartition("\\")[2]
    if name[-4:].lower() in (".exe", ".cmd", ".bat"):
        name = name[:-4].lower()
    if name.startswith("python") and not name[6:].strip("0123456789."):
        return "python"
    return _SAME_AS.get(name, name.partition("@")[0] or name)


def is_well_known(word: str) -> bool:
    name = program_name(word)
    return name in _WELL_KNOWN or name in _LAUNCHERS


class Stage:
    """One command of a pipeline."""

    def __init__(self, words: list[str], redirected: bool = False, is_guess: bool = False) -> None:
        """With `is_guess`, the words may be mere text, so an unknown program is called `?`."""
        is_doubtful = is_guess and not is_well_known(words[0])
        self.words = ["?", *words[1:]] if is_doubtful else words
        # Its standard output goes to a file.
        self.redirected = redirected


def innermost_command(argv: Sequence[str]) -> Argv:
    """The innermost command, with a bare program name and no options before its subcommand."""
    words = list(argv)
    for _ in range(_DEEPEST):
        del words[: next((at for at, w in enumerate(words) if not is_assignment(w)), len(words))]
        if not words:
            return ()
        name = words[0] = "?" if _is_data(words[0]) else program_name(words[0])
        if name in _GLOBAL_OPTIONS and (rest := _after_options(words[1:], _GLOBAL_OPTIONS[name])):
            words[1:] = rest
        inner = _launched_by(words)
        if not inner or _is_data(_program_in(inner)):
            break
        words = inner
    return tuple(words)


def runs_scripts(argv: Argv) -> bool:
    """Whether this runs a project's own recipe, which may start any tool."""
    if argv[0] in _PACKAGE_RUNNERS:
        return len(argv) > 1 and argv[1] not in _NOT_SCRIPTS
    return argv[0] in _SCRIPT_RUNNERS or argv[:2] in (("mise", "run"), ("mise", "r"))


def _launched_by(words: list[str]) -> list[str]:
    """Return the command that the launcher in `words` starts, or [] if there is no launcher."""
    if words[0] == "python" or words[:2] == ["coverage", "run"]:
        return _module(words[1 if words[0] == "python" else 2 :])
    if words[0] in _BARE_RUNNERS and words[1:] and words[1] in _PACKAGE_PROGRAMS:
        return words[1:]
    for length in (1, 2, 3):
        launcher = " ".join(words[:length])
        if launcher in _LAUNCHERS:
            rest = words[length:]
            if words[0] == "mise" and "--" in rest:
                return rest[rest.index("--") + 1 :]
            return _program_after(rest, _LAUNCHERS[launcher], launcher.endswith("timeout"))
    return []


def _program_after(words: list[str], with_values: str, has_operand: bool) -> list[str]:
    """The command after a launcher's options. After an unknown one, it must be well known."""
    takes_value = with_values.split()
    at, is_sure = 0, True
    while at < len(words) and (option := words[at]).startswith(("-", "+")):
        # A value may also be attached, as in `--python=3.12` and `-n1`.
        is_sure &= (
            option in (*_SWITCHES, *takes_value) or "=" in option or option[:2] in takes_value
        )
        at += 2 if option in takes_value else 1
    rest = words[at + has_operand :]
    if is_sure or is_well_known(_program_in(rest)):
        return rest
    # A viewed file must stay exact, wherever its viewer stands.
    return next((rest[at:] for at, word in enumerate(rest) if word in VIEWERS), [])


def _is_data(word: str) -> bool:
    """Whether a word is an address or a setting. It is no program, and may hold a credential."""
    return ("://" in word or "=" in word) and not is_well_known(word)


def _program_in(words: list[str]) -> str:
    return next((word for word in words if not is_assignment(word)), "")


def _module(words: list[str]) -> list[str]:
    """What Python's `-m` runs, also when it is written `-Bm pytest` or `-mpytest`."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        flags, found, module = words[at][1:].partition("m")
        if found and not flags.strip(_PYTHON_FLAGS):
            return [module, *words[at + 1 :]] if module else words[at + 1 :]
        if words[at] in ("-c", "-"):  # the remaining words are the script's arguments
            break
        at += 2 if words[at] in _PYTHON_VALUES else 1
    return []


def _after_options(words: list[str], with_values: str) -> list[str]:
    takes_value = with_values.split()
    at = 0
    while at < len(words) and words[at].startswith(("-", "+")):
        at += 2 if words[at] in takes_value else 1
    return words[at:]
