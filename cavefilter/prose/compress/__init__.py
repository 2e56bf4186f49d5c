"""`cavefilter compress`: mask what must not change, shorten the rest, validate, then write."""


class Refused(Exception):
    """The file is left as it was. The message says why."""
