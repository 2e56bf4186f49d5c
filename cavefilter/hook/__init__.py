"""The Claude Code hook: reads one event, and replies with a rewrite or a shorter result."""
