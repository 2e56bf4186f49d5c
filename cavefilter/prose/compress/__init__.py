"""`cavefilter compress`: has a model shorten a prose file.

`masks` hides the code, `model` asks for a shorter text, `validate` checks it, and `files` keeps
backups and writes the result.
"""


class Refused(Exception):
    """The file is left as it was. The message says why."""
