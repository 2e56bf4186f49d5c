"""JSON through the C accelerator alone: `import json` loads `re`, which doubles start-up time."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]  # in quotes, so that importing it does not load `typing`
_SPACE = " \t\r\n"


class _Options:
    strict = True
    array_hook = None
    object_hook = None
    object_pairs_hook = None
    parse_float = float
    parse_int = int
    parse_constant = float


def loads(text: str) -> Any:
    """Parse `text`, which may start with a BOM. Raises ValueError if it is not JSON."""
    text = text.removeprefix("\ufeff").strip(_SPACE)
    try:
        value, end = make_scanner(_Options)(text, 0)  # type: ignore[arg-type]
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    except Exception:  # the accelerator can only word its errors once json is loaded
        end = -1
    if end != len(text):
        import json

        return json.loads(text)
    return value


def loads_or_none(text: str) -> Any:
    """For a file that may be broken, or a line that may be half written."""
    try:
        return loads(text)
    except ValueError:
        return None


def dumps(value: object) -> str:
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        members = (f"{encode_basestring_ascii(key)}:{dumps(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps, value)) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return repr(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def at(value: Any, *keys: str) -> Any:
    """What a document of any shape holds under `keys`, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any) -> list[Json]:
    """Those in a list. Anything else holds none."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
