"""Recognises live commands: interactive programs, watchers and servers.

Their output must never be held back, as they talk to a person or do not end by themselves.
"""

from __future__ import annotations

from cavefilter.shell.hints import commands_of
from cavefilter.shell.launchers import word_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LIVE_PROGRAMS = word_set(
    "air bacon btop cargo-watch emacs entr fswatch fzf gdb gunicorn htop http-server http.server"
    " hypercorn ipdb ipython jupyter k9s lazygit less live-server lldb man more nano nodemon nvim"
    " pdb ptw pudb pytest-watch screen serve tig tmux top ts-node-dev uvicorn vi vim watch"
    " watchexec watchman webpack-dev-server"
)
_LIVE_FLAGS = word_set(
    "--interactive --looponfail --pdb --pdbcls --serve --trace --ui --watch --watch-only"
    " --watchAll --inspect-brk --continuous"
)
# Here those flags mean something else, or are only text to look for.
_NEVER_LIVE = word_set("ag ack cat curl diff du egrep fd fgrep find grep head ls rg tree wc")
_SCRIPT_RUNNERS = word_set(
    "bun composer deno gradle just make mise mvn npm nx pnpm rake task turbo yarn"
)
_LIVE_SCRIPTS = word_set(
    "bootRun console dev develop devserver menuconfig preview quarkusDev repl runserver serve"
    " server shell start storybook watch"
)
# A script named like `build:dev` or `test-server` does end.
_FINITE_SCRIPTS = word_set(
    "add build check ci clean compile deps format i info install lint list ls remove setup test"
    " tests typecheck uninstall update view why"
)
# Program -> the subcommands and flags that make it live.
_LIVE_WORDS = {
    "astro": "dev preview",
    "django-admin": "runserver shell dbshell createsuperuser",
    "dmesg": "-w -W --follow",
    "flask": "run shell",
    "gradle": "-t",
    "hugo": "server serve",
    "jekyll": "serve",
    "mkdocs": "serve",
    "mocha": "-w",
    "next": "dev start",
    "ng": "serve",
    "nuxt": "dev preview",
    "pytest": "-f",
    "rails": "server s console c",
    "rollup": "-w",
    "sass": "-w",
    "streamlit": "run",
    "tsc": "-w",
    "tsx": "watch",
    "vitest": "watch dev -w",
    "vue-tsc": "-w",
    "webpack": "serve watch -w",
}
# The same, for programs whose later words are often names and search terms.
_LIVE_SUBCOMMANDS = {
    "cargo": ("watch", "login"),
    "dotnet": ("watch",),
    "gh": ("auth login", "run watch"),
    "npm": ("adduser", "create", "init", "login"),
}
_INTERPRETERS = word_set("bash irb node php python ruby sh sqlite3 zsh")
_CONTAINER_TOOLS = word_set("docker docker-compose kubectl nerdctl oc podman podman-compose")
_ASKS_TO_CONTINUE = word_set("apt apt-get aptitude conda dnf mamba micromamba yum zypper")
_CHANGES_PACKAGES = word_set(
    "autoremove create dist-upgrade full-upgrade install purge reinstall remove upgrade"
)


def is_live(argv: Sequence[str]) -> bool:
    """Whether the command is interactive, a watcher or a server."""
    return any(_is_live(command[0], list(command[1:])) for command in commands_of(argv))


def _is_live(program: str, args: list[str]) -> bool:
    if program == "python" and args and args[0].endswith("manage.py"):
        program = "django-admin"
    if program in _NEVER_LIVE:
        return False
    if program in _LIVE_PROGRAMS:
        return True
    if program == "git":
        return _git_is_live(args)
    if any(_is_live_flag(word) for word in args):
        return True
    if not word_set(_LIVE_WORDS.get(program, "")).isdisjoint(args):
        return True
    return _is_live_use(program, args)


def _is_live_use(program: str, args: list[str]) -> bool:
    operands = [word for word in args if not word.startswith("-")]
    subcommands = _LIVE_SUBCOMMANDS.get(program, ())
    if " ".join(operands[:1]) in subcommands or " ".join(operands[:2]) in subcommands:
        return True
    if program in _SCRIPT_RUNNERS:
        return _runs_live_script(operands) or (program in ("pnpm", "yarn") and is_live(args))
    if program in _CONTAINER_TOOLS:
        return _container_is_live(program, operands, args)
    if program in _ASKS_TO_CONTINUE:
        agreed = _has_option(args, "y", "--yes", "--assume-yes", "--dry-run")
        return not agreed and not _CHANGES_PACKAGES.isdisjoint(operands[:1])
    if program in ("terraform", "tofu"):
        asks = operands[:1] in (["apply"], ["destroy"], ["console"]) and len(operands) == 1
        return asks and not any(word.lstrip("-") == "auto-approve" for word in args)
    if program in ("journalctl", "tail"):
        return _has_option(args, "fF", "--follow")
    if program == "vite":
        return "build" not in operands
    return program in _INTERPRETERS and args[:1] in ([], ["-i"])


def _is_live_flag(word: str) -> bool:
    flag, _, value = word.partition("=")
    return flag in _LIVE_FLAGS and value not in ("false", "0")


def _has_option(args: list[str], letters: str, *flags: str) -> bool:
    """Whether one of the short options (also bundled, as in `-am`) or long `flags` is given."""
    for word in args:
        if word == "--":
            break
        if word.startswith("--"):
            if word.partition("=")[0] in flags:
                return True
        elif word.startswith("-") and any(letter in word for letter in letters):
            return True
    return False


def _runs_live_script(operands: list[str]) -> bool:
    for operand in operands:
        parts = operand.replace(":", " ").replace("-", " ").replace("_", " ").split()
        if "watch" in parts or operand.endswith(("spring-boot:run", "jetty:run")):
            return True
        if not _FINITE_SCRIPTS.isdisjoint(parts):
            return False
        if not _LIVE_SCRIPTS.isdisjoint(parts):
            return True
    return False


def _container_is_live(program: str, operands: list[str], args: list[str]) -> bool:
    for verb in operands:
        after = args[args.index(verb) + 1 :]
        if verb in ("attach", "edit", "login", "port-forward", "proxy", "watch"):
            return True
        if verb == "logs":
            return _has_option(after, "f", "--follow")
        if verb == "up":
            return not _has_option(after, "d", "--detach", "--wait")
        if verb in ("exec", "run", "debug"):
            return not word_set("-it -ti -i -t --tty --stdin").isdisjoint(after)
        if verb == "get" or (verb == "events" and program in ("kubectl", "oc")):
            return "-w" in after
        if verb in ("events", "stats"):
            return not _has_option(after, "", "--no-stream", "--until")
    return False


def _git_is_live(args: list[str]) -> bool:
    verb, args = "".join(args[:1]), args[1:]
    if verb == "commit":
        return _commit_is_live(args)
    if verb in ("add", "checkout", "clean", "reset", "restore", "stash"):
        letters = {"add": "pie", "clean": "i"}.get(verb, "p")
        lists = verb == "stash" and args[:1] in (["show"], ["list"])
        return not lists and _has_option(args, letters, "--patch", "--interactive", "--edit")
    if verb in ("am", "cherry-pick", "merge", "pull", "rebase"):
        flags = word_set(
            "-i -e --interactive --edit --edit-todo --continue --skip --rebase=interactive"
        )
        return not flags.isdisjoint(args)
    if verb == "revert":
        return not _has_option(args, "n", "--no-edit", "--no-commit", "--abort")
    if verb == "tag":
        return _has_option(args, "ase", "--annotate", "--sign") and not _has_option(
            args, "mF", "--message"
        )
    if verb in ("branch", "config", "notes"):
        return not word_set("-e --edit --edit-description edit").isdisjoint(args)
    return verb in ("citool", "daemon", "difftool", "gui", "help", "instaweb", "mergetool")


def _commit_is_live(args: list[str]) -> bool:
    options = []
    words = iter(args)
    for word in words:
        letters, m, message = word.partition("m")
        if word.startswith("-") and not word.startswith("--") and m:
            options.append(letters + m)
            if not message:
                next(words, None)
        else:
            options.append(word)
    if _has_option(options, "ep", "--edit", "--patch", "--interactive"):
        return True
    if any(word.startswith(("--fixup=amend:", "--fixup=reword:")) for word in options):
        return True
    has_message = _has_option(options, "mFC", "--message", "--file", "--reuse-message", "--fixup")
    return not (has_message or _has_option(options, "", "--no-edit", "--dry-run"))
