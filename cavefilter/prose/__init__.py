"""Features that shorten prose: terse mode, `compress`, and the crew of three subagents."""
