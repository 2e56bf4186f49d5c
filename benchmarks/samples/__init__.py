"""Builds the sample projects, and the states in which the cases need them."""
