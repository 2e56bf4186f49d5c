"""A memory file with one of everything, and what a model may make of it."""

ORIGINAL = """\
---
description: the notes for a project
---
# The project

Please make sure to run the tests with `pytest the suite` before you push a branch.
Never push to main. It is important to note that the limit is 30 seconds → not really negotiable.

## A list

- Read the guide at https://example.com/the/a?the=a and @docs/the-rules.md first.
  1. Edit the file src/a/the.py in order to add a route.
- [ ] Do not delete the cache if it says "the disk is full".

```sh
echo the answer is a secret
```

    the indented code is a block

| Name | Purpose |
|------|---------|
| api  | Serves the requests for a client |

See [the manual][the ref] when the build breaks.

[the ref]: https://example.com/manual "the title"
"""

COMPRESSED = """\
---
description: the notes for a project
---
# The project

Run the tests with `pytest the suite` before you push a branch.
Never push to main. The limit is 30 seconds → not really negotiable.

## A list

- Read the guide at https://example.com/the/a?the=a and @docs/the-rules.md first.
  1. Edit the file src/a/the.py in order to add a route.
- [ ] Do not delete the cache if it says "the disk is full".

```sh
echo the answer is a secret
```

    the indented code is a block

| Name | Purpose |
|------|---------|
| api  | Serves the requests for a client |

See [the manual][the ref] when the build breaks.

[the ref]: https://example.com/manual "the title"
"""


def shorter(text):
    """What the scripted model replies."""
    text = text.replace("Please make sure to run", "Run").replace("Please run", "Run")
    return text.replace("It is important to note that the", "The")
