"""Filters for compilers and linters."""
