"""Shows other people's text without letting a terminal act on it."""


def escaped(text: str, keep: str) -> str:
    """`text` with every unprintable character spelled out, except those in `keep`."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
