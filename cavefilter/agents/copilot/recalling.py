"""Whether Copilot would let its model run `recall`. We never approve it ourselves."""

import os
from itertools import pairwise

from cavefilter.agents import command_line

_UNATTENDED = ("-p", "--prompt", "--autopilot")
_ALLOWING_ALL = ("--allow-all-tools", "--allow-all", "--yolo")


def is_refused() -> bool:
    """By a rule, or because nobody is there to be asked."""
    words = [piece for word in command_line.words() or () for piece in _split(word)]
    if _names_us("--deny-tool", words):
        return True
    is_all_allowed = os.environ.get("COPILOT_ALLOW_ALL", "").lower() in ("1", "true", "yes", "on")
    if is_all_allowed or any(word in _ALLOWING_ALL for word in words):
        return False
    return any(word in _UNATTENDED for word in words) and not _names_us("--allow-tool", words)


def _split(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _names_us(flag: str, words: list[str]) -> bool:
    """A flag takes every word up to the next flag. A rule cannot name our subcommand."""
    is_open = False
    for before, word in pairwise(words):
        is_open = before == flag or (is_open and not before.startswith("-"))
        rules = (rule.strip().removesuffix(")").removesuffix(":*") for rule in word.split(","))
        if is_open and any(rule == "shell" or rule.endswith("cavefilter") for rule in rules):
            return True
    return False
