"""Filters for searches and file listings."""
