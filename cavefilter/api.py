"""cavefilter for other Python programs."""

from collections.abc import Sequence

from cavefilter import config
from cavefilter.engine.core import Engine
from cavefilter.model.call import Call

__all__ = ["compact"]


def compact(
    text: str,
    command: str | Sequence[str] = "",
    *,
    exit_code: int | None = None,
    may_cut: bool = True,
) -> str:
    """Return `text` compacted, or unchanged where that is not safe or saves nothing.

    `command` is the shell text or argv that printed it, if known. It is a hint, and is never run.
    A cut stores the original and names it in a `cavefilter recall` marker; pass `may_cut=False` if
    the reader cannot run that command.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    if config.disabled():
        return text
    engine = Engine()
    result = engine.compact(text, Call.piped(command, exit_code, may_cut))
    engine.add_to_history(result.rows)
    return result.text
