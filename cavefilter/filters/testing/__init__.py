"""Filters for test runners."""
