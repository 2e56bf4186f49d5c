"""The adapter for Claude Code."""

import os


def claude_dir() -> str:
    """Where it keeps the user's settings and transcripts."""
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")
