"""What a command line tells us about its output: who printed it, and whether it views a file.

`cd api && uv run pytest -v | tail` has the commands `pytest -v` and `tail`, and the name `pytest`.
"""

from __future__ import annotations

from cavefilter.model.call import Call
from cavefilter.model.tool import LIST, SEARCH, SHELL
from cavefilter.shell.launchers import VIEWERS, Argv, Stage, innermost_command, word_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.shell.lexer import Part

# In a pipeline, these print the text that they are given, or part of it.
_PASS_THROUGH = VIEWERS | {"cut", "tee", "expand", "tr", "base64", "iconv"}
_RANGE_VIEWERS = word_set("head tail sed awk")
_INSPECTORS = _PASS_THROUGH | word_set(
    "git gh glab diff grep egrep fgrep rg ag ack ugrep ls tree find fd wc du stat file jq yq sort "
    "pwd which rm cp mv touch"
)
_COMMAND_RUNNERS = frozenset(("find", "fd", "ssh", "docker", "podman", "kubectl"))
_SHELLS = frozenset(("sh", "bash", "zsh", "dash"))
_WINDOWS_SHELLS = frozenset(("pwsh", "powershell", "cmd"))
_ECHOES = ("echo", "printf")
_SILENT = word_set("cd pushd popd export set source . sleep true : mkdir [ [[ test")
_LOG_ENDINGS = (".log", ".out", ".output", ".err")
_TOOL_HINTS = {SEARCH: ("rg",), LIST: ("find",)}
# A second word is part of a command's name only if it is one of these, never an argument.
_WITH_SUBCOMMANDS = word_set(
    "git gh go cargo dotnet npm pnpm yarn bun pip uv poetry docker kubectl terraform mise apt "
    "apt-get ruff make just mvn gradle"
)
_SUBCOMMANDS = word_set(
    "add api apply blame branch build check checkout cherry-pick ci clean clippy clone commit "
    "compile compose describe diff fetch fmt format get grep images init install issue lint list "
    "lock log logs ls-files merge mod nextest package pip plan pr ps pull push rebase remote repo "
    "reset restore rev-parse rm run show stash status switch sync tag test typecheck update verify "
    "vet worktree"
)
_OPTIONS_WITH_VALUES = {"awk": ("-F", "-v"), "head": ("-n", "-c"), "tail": ("-n", "-c")}
_NOT_COMMANDS = ("for", "case", "function")
_TO_A_FILE = (">", ">>", ">|", "1>", "1>>", "&>", "&>>")
_MOST_RESTARTS = 8


class Hint:
    """What is known about an output from its command line alone."""

    def __init__(self) -> None:
        # Each command that may print, without launchers such as `uv run`.
        self.commands: list[Argv] = []
        # The same as they were typed, launchers included.
        self.typed: list[list[str]] = []
        # The operands of file viewers, some of which are files. None when no file is viewed.
        self.viewed: list[str] | None = None
        # Nothing but file viewers and `echo` prints.
        self.only_views = False
        # How many of the views ask for particular lines.
        self.ranges = 0
        # The command at the head of each pipeline, `echo` aside.
        self.printers: list[Argv] = []

    @property
    def name(self) -> str:
        """What the history calls the command."""
        return name_of(self.commands)

    @property
    def label(self) -> str:
        """The command line without arguments, for naming its output to the model."""
        names = list(dict.fromkeys(name_of([argv]) for argv in self.printers)) or [SHELL]
        return "; ".join(names[:3] + ["…"] * (len(names) > 3))

    @property
    def only_inspects(self) -> bool:
        """Every command reports on files or their history, and none runs the user's code."""
        return bool(self.printers) and all(argv[0] in _INSPECTORS for argv in self.printers)


def hint_for(call: Call) -> Hint:
    if call.kind in _TOOL_HINTS:
        hint = Hint()
        hint.commands = [_TOOL_HINTS[call.kind]]
        return hint
    return hint_of_argv(call.argv) if call.argv else hint_of_text(call.command, call.is_powershell)


def hint_of_text(text: str, is_powershell: bool = False, depth: int = 0) -> Hint:
    if not is_powershell:
        return _hint(pipelines(text), depth)
    from cavefilter.shell import powershell

    return _hint(powershell.pipelines(text), depth)


def hint_of_argv(argv: Sequence[str]) -> Hint:
    return _hint([[Stage(list(argv))]], 0)


def commands_in(shell_text: str, is_powershell: bool = False) -> list[Argv]:
    return hint_of_text(shell_text, is_powershell).commands


def commands_of(argv: Sequence[str]) -> list[Argv]:
    return hint_of_argv(argv).commands


def name_of(commands: Sequence[Argv]) -> str:
    """Return the name of the first command that does real work, such as `git status`."""
    working = [argv for argv in commands if argv[0] not in _ECHOES] or commands
    if not working:
        return "other"
    program, *rest = working[0]
    if len(program) > 40 or not program.translate({ord(c): "a" for c in "-_.+"}).isalnum():
        return "other"
    if program in _WITH_SUBCOMMANDS and rest and rest[0] in _SUBCOMMANDS:
        return f"{program} {rest[0]}"
    return program


def pipelines(text: str) -> list[list[Stage]]:
    """Split any shell text into pipelines. This is only a hint, so it may guess.

    `cd a && cat b | head -3 > c` has two: `cd a`, and `cat b` with `head -3`, which is redirected.
    """
    from cavefilter.shell.lexer import lex

    found: list[list[Stage]] = []
    is_guess = False
    for _ in range(_MOST_RESTARTS):
        script, end = lex(text), 0
        for part in script.parts:
            # The patterns of a `case` look like commands.
            is_guess |= part.words[0].text == "case"
            if part.is_substituted or part.words[0].text in _NOT_COMMANDS:
                continue
            if end and text[end : part.start].strip(" \t\n\\(") in ("|", "|&"):
                found[-1].append(_stage(part, is_guess))
            else:
                found.append([_stage(part, is_guess)])
            end = part.end
        found += _echoed_views(script.parts, is_guess)
        # A file may be viewed after syntax that the lexer refuses.
        rest = text[script.understood :]
        starts = [at for at in map(rest.find, ";\n&|") if at >= 0]
        if not starts:
            break
        text, is_guess = rest[min(starts) + 1 :], True
    return found


def _echoed_views(parts: list[Part], is_guess: bool) -> list[list[Stage]]:
    """Return the file viewers whose text may be printed later, as in `x=$(cat a); echo "$x"`."""
    echoed = (word for part in parts if part.words[0].text in _ECHOES for word in part.words)
    if not any(word.has_expansion for word in echoed):
        return []
    stages = (_stage(part, is_guess) for part in parts if part.is_substituted)
    return [[stage] for stage in stages if _viewer_operands(tuple(stage.words))]


def _stage(part: Part, is_guess: bool) -> Stage:
    words = [word.text for word in (part.words if is_guess else (*part.assignments, *part.words))]
    redirected = False
    for operator, target in part.targets:
        if operator == "<":
            words.append(target.text)  # `cat < file` views the file too
        elif operator in _TO_A_FILE:
            redirected = not target.text.startswith("/dev/std")
    return Stage(words, redirected, is_guess)


def _hint(lines: list[list[Stage]], depth: int) -> Hint:
    hint = Hint()
    others = False
    for stages in lines:
        commands = [argv for stage in stages if (argv := innermost_command(stage.words))]
        commands = [argv for argv in commands if argv[0] not in _SILENT]
        if not commands:
            continue
        viewed = None if stages[-1].redirected else _viewed(commands, stages)
        prints_more = viewed is None and commands[-1][0] not in _ECHOES
        printers = [] if commands[0][0] in _ECHOES else commands[:1]
        if viewed is not None:
            hint.ranges += any(argv[0] in _RANGE_VIEWERS for argv in commands)
        if depth < 3 and (script := _script(commands[0])):
            inner = hint_of_text(script, commands[0][0] in _WINDOWS_SHELLS, depth + 1)
            commands[:1], viewed, prints_more = inner.commands, inner.viewed, not inner.only_views
            printers, hint.ranges = inner.printers, hint.ranges + inner.ranges
        hint.printers += printers
        hint.commands += commands
        hint.typed += [stage.words for stage in stages]
        others |= prints_more
        if viewed is not None:
            hint.viewed = (hint.viewed or []) + viewed
    hint.only_views = hint.viewed is not None and not others
    return hint


def _script(argv: Argv) -> str:
    """The text that a shell is given to run, as in `sh -c TEXT` or `pwsh -Command TEXT`."""
    if argv[0] in _WINDOWS_SHELLS:
        starts = (
            at for at, word in enumerate(argv) if word.lower() in ("-c", "-command", "/c", "//c")
        )
        return " ".join(argv[next(starts, len(argv)) + 1 :])
    if argv[0] == "eval":
        return " ".join(argv[1:])
    words, has_script = iter(argv[1:] if argv[0] in _SHELLS else ()), False
    for word in words:
        if not word.startswith(("-", "+")):
            return word if has_script else ""
        if not word.startswith("--"):
            has_script |= "c" in word
            if "o" in word.lower():  # it takes a value, as in `-euo pipefail`
                next(words, None)
    return ""


def _viewed(commands: list[Argv], stages: list[Stage]) -> list[str] | None:
    """The operands of the viewer whose text reaches the end of this pipeline, if there is one."""
    for argv in reversed(commands):
        operands = _viewer_operands(argv)
        if operands and all(map(_is_log, operands)):
            return None
        if operands or (argv[0] == "base64" and len(argv) > 1):
            return operands
        if argv[0] not in _PASS_THROUGH:
            return None
        if any("xargs" in s.words[:2] and innermost_command(s.words) == argv for s in stages):
            return []
    return None


def _viewer_operands(argv: Argv) -> list[str]:
    program = argv[0]
    words = [
        word
        for before, word in zip(argv, argv[1:], strict=False)  # noqa: RUF007
        if not word.startswith(("-", "+")) and before not in _OPTIONS_WITH_VALUES.get(program, ())
    ]
    if argv[:2] in (("git", "show"), ("git", "cat-file")):
        return [word for word in words[1:] if ":" in word or argv[1] == "cat-file"]
    if program in _COMMAND_RUNNERS:
        inner = " ".join(words).split()
        starts = [at for at, word in enumerate(inner) if word in VIEWERS]
        return inner[starts[0] + 1 :] or ["?"] if starts else []
    if program not in VIEWERS or (program == "sed" and any(w.startswith("-i") for w in argv)):
        return []
    return words[1:] if program in ("sed", "awk") else words


def _is_log(path: str) -> bool:
    return path.rstrip("0123456789").removesuffix(".").endswith(_LOG_ENDINGS) or "/var/log/" in path
