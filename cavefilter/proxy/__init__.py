"""A local proxy for the Messages and Responses APIs that compacts new tool results.

`service` listens, and `relay` checks each request with `traffic` and forwards it to `upstream`. On
the way, `editor` changes the body: `document` parses it, `conversation` finds its tool results, and
`compact` compacts the new ones.

A decision is the text that was sent for one result. `decisions` stores it, because every later
request must send the same text, or the prompt cache is lost.
"""
