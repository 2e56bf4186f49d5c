"""The commands that are compared, and the facts that an agent runs each of them for."""
