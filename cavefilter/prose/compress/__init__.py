"""In `compress`, `masks` hides code, `model` shortens, `validate` checks and `files` writes."""


class Refused(Exception):
    """The file is left as it was. The message says why."""
