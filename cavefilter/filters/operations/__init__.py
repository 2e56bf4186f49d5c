"""Filters for installers and operations tools."""
