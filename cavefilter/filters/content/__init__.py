"""Filters that go by content alone, whatever printed it, and those for `gh`."""
