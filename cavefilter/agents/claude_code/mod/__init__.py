"""The mod: `register.js` runs inside Claude Code, and passes its events to one Python child."""

import os

# The version of the messages between the two.
PROTOCOL = 1
# The mod sets these to the client's process id, which tells it from a client that it started.
LIVE_VARIABLE = "CAVEFILTER_MOD"
REWRITES_VARIABLE = "CAVEFILTER_MOD_REWRITES"


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "") == (os.environ.get("CLAUDE_PID") or None)
