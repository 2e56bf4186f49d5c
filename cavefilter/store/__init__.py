"""What is kept on disk: originals, history, and what each context has seen."""

import os


def files_in(root: str, folder: str) -> list[str]:
    """The paths in a folder of the store, which need not exist."""
    try:
        return [entry.path for entry in os.scandir(os.path.join(root, folder))]
    except OSError:
        return []
