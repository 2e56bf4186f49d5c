"""Pure functions from a tool's output to shorter text. They never spawn, store or print."""
