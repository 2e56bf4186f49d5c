"""Where Copilot keeps its files."""

import os

HOOKS_FILE = "cavefilter.json"


def home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.join(os.path.expanduser("~"), ".copilot")


def transcript(session: str) -> str:
    return os.path.join(home(), "session-state", session, "events.jsonl")
