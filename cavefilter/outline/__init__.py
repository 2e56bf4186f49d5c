"""Outlines of source files, from tree-sitter's syntax trees."""
