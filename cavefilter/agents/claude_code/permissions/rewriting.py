"""Decides whether Claude Code would run a command unasked, and the same way behind our prefix.

Allow rules and the permission mode never widen this: only read-only commands qualify, and our
lists of their flags are shorter than the client's own.
"""

from __future__ import annotations

import os

from cavefilter.agents.claude_code import tools
from cavefilter.agents.claude_code.permissions import rules, sources
from cavefilter.base import places
from cavefilter.base.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.model.agent import Event
    from cavefilter.model.limits import Limits
    from cavefilter.shell.lexer import Part

# The client stops analysing a command of 10,000 characters, and a rewrite holds it twice.
LONGEST_COMMAND = 3000
BYPASS = "bypassPermissions"
# In any other mode, such as plan, the client would ask about a rewritten command.
MODES = ("default", "acceptEdits", "dontAsk", "auto", BYPASS)
_DEFAULT_TIMEOUT_MS = 120_000
_PROTECTED_NAMES = frozenset({".claude", ".claude.json", ".git", ".idea", ".mcp.json", ".vscode"})
_BARE_REPOSITORY_SIGNS = ("HEAD", "objects", "refs")
PROGRAMS = ("git", "ls", "tree")
_PATCH = "--stat --numstat --shortstat --name-only --name-status --no-color -p --diff-filter="
_COMMITS = "--patch --oneline --abbrev-commit --format= --pretty= --date="
# A flag that ends in `=` takes its value that way. One that ends in `#` takes a count.
_GIT_FLAGS = {
    "status": "-s -b -sb --short --branch --long --porcelain --ignored --untracked-files=",
    "log": f"{_PATCH} {_COMMITS} -# -n# --max-count=# --skip=# --all --graph --decorate --reverse "
    "--no-merges --merges --first-parent --follow --author= --since= --until= --after= --before= "
    "--grep=",
    "diff": f"{_PATCH} --cached --staged -M --word-diff --ignore-all-space --no-ext-diff",
    "show": f"{_PATCH} {_COMMITS} -s --no-patch --word-diff",
    "blame": "-w",
    "branch": "-a -r -v -vv --all --remotes --list --show-current",
}
_GIT_WITHOUT_OPERANDS = ("branch",)
_NAMED_FORMATS = ("full", "fuller", "medium", "oneline", "short")
_COUNT_FOLLOWS = ("-n", "-L")
_LS_LETTERS = frozenset("1AFRSadhilrt")
_TREE_FLAGS = "-a -d -f -F -h -L# --dirsfirst --noreport"
_OPERAND_PUNCTUATION = frozenset("./_-~^:@+, ")
_VALUE_PUNCTUATION = _OPERAND_PUNCTUATION | frozenset("%|()[]=")


def obstacle(event: Event, parts: list[Part], new: str) -> str:
    """Why `new` may not run in place of the chain of `parts`, or "" if it may."""
    mode, arguments = event.payload.get("permission_mode"), event.payload["tool_input"]
    cwd, found = os.path.realpath(event.cwd), sources.of(sources.project_for(event.cwd))
    if mode not in MODES:
        return f"nothing is wrapped in the permission mode {mode}"
    if arguments.get("run_in_background"):
        return "it runs in the background"
    if arguments.get("dangerouslyDisableSandbox"):
        return "it asks to leave the sandbox"
    if not _is_inside(cwd, found.project):
        return "the shell is outside the project"
    # A prefix would hide git from the guard that confines an agent to its worktree.
    if "/.claude/worktrees/" in f"{cwd}/" or os.path.isfile(f"{places.checkout_of(cwd)}/.git"):
        return "the client may be guarding this worktree"
    if reason := found.confinement() or _doubtful_command(parts, cwd, found.project):
        return reason
    return _restriction(parts, new, cwd, found) or _alias(parts, event.session)


def is_candidate(text: str, parts: list[Part]) -> bool:
    """Whether this is a plainly written chain of read-only commands."""
    return (
        "\n" not in text
        and not text[parts[-1].end :].strip(" ")
        and all(
            not part.assignments
            and text.startswith(part.argv[0], part.start)
            and all(word.is_literal for word in part.words)
            and is_read_only(part.argv)
            for part in parts
        )
    )


def needs_approval(event: Event) -> bool:
    """Where nothing would be asked, the client keeps the last word."""
    return event.payload.get("permission_mode") != BYPASS


def terms(event: Event) -> tuple[int, Limits | None]:
    """The call's timeout in milliseconds, and its limits unless they are the usual ones."""
    given = event.payload["tool_input"].get("timeout") or os.environ.get("BASH_DEFAULT_TIMEOUT_MS")
    whole = str(given).partition(".")[0]
    is_number = whole.isascii() and whole.isdigit() and len(whole) < 12
    timeout_ms, found = int(whole) if is_number else _DEFAULT_TIMEOUT_MS, tools.in_force(event.cwd)
    return timeout_ms, None if found is tools.LIMITS else found


def _doubtful_command(parts: list[Part], cwd: str, project: str) -> str:
    """The client asks about some read-only commands, whatever the rules say."""
    for word in (word for part in parts for word in part.argv):
        # In zsh, `=name` at the start of a word is a program's path.
        has_loose_equals = not all(before[-1:].isalnum() for before in word.split("=")[:-1])
        if has_loose_equals or "~[" in word or "/proc/" in word:
            return f"the client may find {word!r} suspect"
    for part in parts:
        if reason := _doubtful_path(part.argv[1:], cwd, project):
            return reason
    is_git = [part.argv[0] == "git" for part in parts]
    # After `&&` the status may be an earlier part's, and behind a prefix status 1 is an error.
    if parts[-1].argv[:2] == ["git", "diff"] and parts[-1].joiner == "&&" and not all(is_git):
        return "the client takes status 1 for success if git diff comes last"
    return _doubtful_repository(cwd, project) if any(is_git) else ""


def _restriction(parts: list[Part], new: str, cwd: str, found: sources.Sources) -> str:
    commands = [" ".join(part.argv) for part in parts]
    names = (places.own_command(), "cavefilter")
    live = [new, "true", *(f"{name} {command}" for command in commands for name in names)]
    paths = " ".join([cwd, *(word for part in parts for word in part.argv[1:])])
    for rule in found.rules("deny", "ask"):
        if (
            rules.might_restrict(rule, " ; ".join(commands))
            or rules.might_guard(rule, paths)
            or any(rules.restricts(rule, command) for command in live)
        ):
            return f"the rule {rule} might apply"
    return ""


def _alias(parts: list[Part], session: str) -> str:
    from cavefilter.agents.claude_code.permissions.aliases import Shell

    shell = Shell(session)
    for name in dict.fromkeys(["true", *(part.argv[0] for part in parts)]):
        if shell.redefines(name):
            return f"{name} is an alias or a function in the client's shell"
    return "" if shell.is_known else "the aliases and functions of the client's shell are not known"


def _doubtful_path(arguments: list[str], folder: str, project: str) -> str:
    """Any argument may be a path, as may what follows a flag's letter or its `=`."""
    for argument in arguments:
        paths = {argument, argument.partition("=")[2], argument[2:] if argument[:1] == "-" else ""}
        for path in filter(None, paths):
            names = path.lower().split("/")
            if path[0] == "~" or path[:2] == "//" or not _stays_inside(path, folder, project):
                return f"{argument} may be outside the project"
            if not _PROTECTED_NAMES.isdisjoint(names):
                return f"{argument} is protected by the client"
    return ""


def _stays_inside(path: str, folder: str, project: str) -> bool:
    names = path.split("/")
    while names[:1] in ([".."], ["."]):
        del names[0]
    if ".." in names:  # after a link it leads elsewhere than it seems to, so the client asks
        return False
    joined = os.path.join(folder, path)
    return _is_inside(os.path.normpath(joined), project) and _is_inside(_resolved(joined), project)


def _resolved(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):
        return ""


def _is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def _doubtful_repository(folder: str, project: str) -> str:
    """Git runs programs that a repository's config names, so the client asks in odd places."""
    root = places.checkout_of(folder)
    git_folder = os.path.join(root, ".git")
    head = read_bytes(os.path.join(git_folder, "HEAD")).strip()
    has_head = head.startswith(b"ref: refs/") or (len(head) in (40, 64) and head.isalnum())
    has_folders = all(os.path.isdir(f"{git_folder}/{name}") for name in ("objects", "refs"))
    if os.path.islink(git_folder) or not (has_head and has_folders):
        return "this is not an ordinary git repository"
    if root != places.checkout_of(project):
        return "this repository is not the project's own"
    while folder != root:
        if any(os.path.lexists(os.path.join(folder, name)) for name in _BARE_REPOSITORY_SIGNS):
            return "the folder is shaped like a bare repository"
        folder = os.path.dirname(folder)
    return ""


def is_read_only(argv: list[str]) -> bool:
    """The caller checks that the paths in `argv` are inside the project."""
    program, *arguments = argv
    if not all(argument.isascii() for argument in arguments):
        return False
    if program == "ls":
        return all(_is_operand(each) or _is_ls_flag(each) for each in arguments)
    if program == "tree":
        return _fits(arguments, _TREE_FLAGS)
    if program != "git" or not arguments or arguments[0] not in _GIT_FLAGS:
        return False
    verb, *arguments = arguments
    if verb in _GIT_WITHOUT_OPERANDS:
        return set(arguments) <= set(_GIT_FLAGS[verb].split())
    if "--" not in arguments:
        return _fits(arguments, _GIT_FLAGS[verb])
    split = arguments.index("--")
    paths = arguments[split + 1 :]
    return _fits(arguments[:split], _GIT_FLAGS[verb]) and all(map(_is_operand, paths))


def _fits(arguments: list[str], listed: str) -> bool:
    flags = listed.split()
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        stem = argument.rstrip("0123456789")
        if argument in _COUNT_FOLLOWS and f"{argument}#" in flags:
            fits = _is_count(next(remaining, ""))
        elif stem != argument and f"{stem}#" in flags:
            fits = stem not in _COUNT_FOLLOWS
        elif equals:
            is_format = name in ("--format", "--pretty")
            fits = f"{name}=" in flags and _is_value(value) and (not is_format or _is_format(value))
        else:
            fits = (argument in flags and argument[-1] != "#") or _is_operand(argument)
        if not fits:
            return False
    return True


def _is_ls_flag(argument: str) -> bool:
    return len(argument) > 1 and argument[0] == "-" and _LS_LETTERS.issuperset(argument[1:])


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _is_operand(text: str) -> bool:
    is_plain = all(char.isalnum() or char in _OPERAND_PUNCTUATION for char in text)
    return is_plain and text[:1] not in ("", "-", "~", " ")


def _is_value(text: str) -> bool:
    is_plain = all(char.isalnum() or char in _VALUE_PUNCTUATION for char in text)
    return is_plain and text[:1] not in ("", "-")


def _is_format(text: str) -> bool:
    """%G runs a program to check signatures, and an unknown name could stand for %G."""
    _, percent, rest = text.partition("%")
    return "G" not in rest if percent else text in _NAMED_FORMATS
