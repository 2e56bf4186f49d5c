"""Hook events in the client's shape, handled in this process."""

import itertools

from cavefilter.config import Config
from cavefilter.prose.hooks import handle

_ids = itertools.count()


def event(name, **fields):
    common = {"session_id": "one", "cwd": "/home/dev/app", "prompt_id": str(next(_ids))}
    return {**common, "hook_event_name": name, **fields}


def reply(sent, **settings):
    """The reply to `sent`. Its twin, which comes when both plugin and hooks are on, gets none."""
    config = Config({key.replace("_", ".", 1): value for key, value in settings.items()})
    answer = handle(sent, config)
    if sent["hook_event_name"] != "PreToolUse":
        assert handle(sent, config) is None
    return answer
