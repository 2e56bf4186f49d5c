"""Puts the hooks into Claude Code's settings, takes them out, and checks them."""
