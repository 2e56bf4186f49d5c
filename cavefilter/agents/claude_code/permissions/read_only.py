"""The commands that change nothing and that the client runs unasked. Only these are rewritten.

The lists of flags are shorter than the client's own.
"""

from __future__ import annotations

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
