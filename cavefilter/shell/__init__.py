"""Reads command lines without running them."""


def is_assignment(word: str) -> bool:
    """Whether a word sets a variable, as `A=1`, `A+=1` and `A[0]=1` do."""
    name, equals, _ = word.partition("=")
    name = name.removesuffix("+")
    if name.endswith("]"):
        name = name.partition("[")[0]
    return bool(equals) and name.isascii() and name.isidentifier()
