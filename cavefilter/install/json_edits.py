"""Puts single settings into a JSON object, and takes them out again with what was made for them."""

import json
from typing import Any, NamedTuple

from cavefilter.model.setup import Setting

Json = dict[str, Any]


class Edit(NamedTuple):
    setting: Setting
    # The value that it replaced, if there was one.
    replaced: list[Any]
    # How many of its keys, from the first, were there already.
    found: int

    def as_json(self) -> Json:
        return {**self.setting._asdict(), "replaced": self.replaced, "found": self.found}

    @classmethod
    def from_json(cls, stored: Json) -> "Edit":
        setting = Setting(tuple(stored["keys"]), stored["value"], stored["is_member"])
        return cls(setting, list(stored["replaced"]), int(stored["found"]))


def _along(values: Json, keys: tuple[str, ...]) -> list[Any]:
    """`values`, and what each key leads to, as far as they go."""
    chain: list[Any] = [values]
    for key in keys:
        if not (isinstance(chain[-1], dict) and key in chain[-1]):
            break
        chain.append(chain[-1][key])
    return chain


def at(values: Json, setting: Setting) -> list[Any]:
    """The value in its place, if there is one."""
    return _along(values, setting.keys)[len(setting.keys) :]


def has(values: Json, setting: Setting) -> bool:
    found = at(values, setting)
    if setting.is_member:
        return any(isinstance(each, list) and setting.value in each for each in found)
    return json.dumps(found) == json.dumps([setting.value])  # unlike ==, it tells 1 from true


def put(values: Json, setting: Setting) -> Edit:
    """Raises ValueError if something of another shape is in the way."""
    replaced = [] if setting.is_member else at(values, setting)
    edit = Edit(setting, replaced, len(_along(values, setting.keys)) - 1)
    *parents, last = setting.keys
    for key in parents:
        values = values.setdefault(key, {})
        if not isinstance(values, dict):
            raise ValueError(f'"{key}" must be an object')
    if not setting.is_member:
        values[last] = setting.value
    elif isinstance(values.setdefault(last, []), list):
        values[last].append(setting.value)
    else:
        raise ValueError(f'"{setting.name}" must be a list')
    return edit


def take_back(values: Json, edit: Edit) -> None:
    """Unless the value has been changed since, which makes it the user's."""
    setting, keys = edit.setting, edit.setting.keys
    chain = _along(values, keys)
    if has(values, setting):
        if setting.is_member:
            chain[-1].remove(setting.value)
        elif edit.replaced:
            chain[-2][keys[-1]] = edit.replaced[0]
        else:
            del chain[-2][keys[-1]]
    for depth in range(min(len(chain), len(keys) + setting.is_member) - 1, edit.found, -1):
        if chain[depth] in ({}, []):
            del chain[depth - 1][keys[depth - 1]]
