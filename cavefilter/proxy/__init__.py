"""A local Messages API proxy that compacts new tool results."""
