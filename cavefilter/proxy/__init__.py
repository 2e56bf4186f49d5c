"""A local proxy for the Messages and Responses APIs that compacts new tool results.

`service` listens, `relay` and `sockets` forward to the `upstream`, and `editor` changes each
request's body: `document` parses it, `conversation` finds its tool results, `compact` decides what
stands for the new ones, and `decisions` keeps that for every later request.
"""
