"""A local proxy for the Messages and Responses APIs that compacts new tool results.

`service` listens, and `relay` checks the `traffic` and forwards it to the `upstream`. On the way,
`editor` changes each request's body: `document` parses it, `conversation` finds its tool results,
`compact` decides what stands for the new ones, and `decisions` keeps that for every later request.
"""
