"""The one source of every prompt: slash commands, agents, the skill and the rules.

A prompt may hold `{{name}}` slots. `{{prefix}}` is `cavefilter-` in a user's own folder, and
`cavefilter:` in the plugin, where the client adds it to every name.
"""

import os

ROLES = ("investigator", "builder", "reviewer")
COMMANDS = ("terse", "compress")


def text(path: str, **slots: str) -> str:
    """The prompt at `path`, such as "rules/terse.md", with its slots filled."""
    with open(os.path.join(os.path.dirname(__file__), path), encoding="utf-8") as file:
        prompt = file.read()
    # One pass, so that a value which itself holds `{{name}}` stays as it is.
    first, *pieces = prompt.split("{{")
    filled = (slots[name] + rest for name, _, rest in (p.partition("}}") for p in pieces))
    return first + "".join(filled)
