"""Filters for formats that any command can print."""
