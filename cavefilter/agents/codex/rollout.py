"""What a hook needs from the end of a session's record, and is not told."""

from __future__ import annotations

import time

from cavefilter.agents.tail import lines_from_end
from cavefilter.base import fastjson
from cavefilter.base.fastjson import at
from cavefilter.base.files import decode, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json

_LOSSES = (b'"type":"compacted"', b'"type":"thread_rolled_back"')
# The record is written by another task of the client, which may lag behind the hook.
_WAITS = (0, 0.02, 0.1)
_TAIL_BYTES = 8 << 20


def command_record(path: str, call_id: str) -> Json:
    """The finished command, with its exit code and up to 64 KiB of its output. Or nothing."""
    wanted = b'"type":"CommandExecution","id":' + encode(fastjson.dumps(call_id))
    for wait in _WAITS:
        time.sleep(wait)
        try:
            for line in lines_from_end(path, _TAIL_BYTES):
                if wanted in line:
                    return dict(fastjson.loads(decode(line))["payload"]["item"])
        except (KeyError, OSError):
            break
        except ValueError:  # it is half written
            continue
    return {}


def holds(path: str, call_id: str) -> bool:
    """Whether nothing has been compacted or taken back since the model made this call."""
    wanted = b'"call_id":' + encode(fastjson.dumps(call_id))
    try:
        for line in lines_from_end(path, _TAIL_BYTES):
            if any(loss in line[:200] for loss in _LOSSES):
                break
            if wanted in line and b'_call",' in line[:200]:
                return True
    except OSError:
        pass
    return False


def shown_result(path: str, call_id: str) -> str | None:
    """What the model was given for a call, with its frame. Raises OSError."""
    wanted = b'"call_id":' + encode(fastjson.dumps(call_id))
    for line in lines_from_end(path, _TAIL_BYTES):
        if wanted in line and b'_call_output",' in line[:200]:
            output = at(fastjson.loads_or_none(decode(line)), "payload", "output")
            return output if isinstance(output, str) else None
    return None


def opening(path: str) -> Json:
    """How the session began: in which `cwd`, which decides its settings, and `cli_version`."""
    try:
        with open(path, "rb") as file:
            return dict(fastjson.loads(decode(file.readline()))["payload"])
    except (KeyError, OSError, TypeError, ValueError):
        return {}
