"""How much of a command's output an agent shows its model.

An adapter's `tools` module has `of_stdout() -> Limits | None`: the limits that this process's
output is about to meet, if it goes straight to that agent's model. `recall` pages within them.
"""

import sys

from cavefilter.base.files import encode

# A shorter result is not worth filtering, or remembering.
SMALLEST_FILTERED_CHARS = 48
SMALLEST_REMEMBERED_CHARS = 300
# For the recall marker, and the agent's own words around the output.
_RESERVED_CHARS = 200


class Limits:
    """An agent's size limits. This base class keeps the start of a long output.

    An adapter subclasses it if its agent truncates in another way.
    """

    # True if the agent refuses to run a program whose path it has seen in a command's output.
    distrusts_paths = False

    def __init__(self, success_chars: int, failure_chars: int, preview_chars: int) -> None:
        # The most that is shown whole, after a command that succeeded and one that failed.
        self.success_chars = success_chars
        self.failure_chars = failure_chars
        # The size of what is shown in place of a longer successful output.
        self.preview_chars = preview_chars
        # False where the model may get less, so that the output must not count as seen.
        self.is_sure = True
        # The most lines that are shown whole.
        self.most_lines = sys.maxsize

    def truncates(self, text: str, failed: bool) -> bool:
        most = self.failure_chars if failed else self.success_chars
        return len(text) > most or len(encode(text)) > most

    def as_shown(self, text: str, failed: bool) -> str:
        return self.shortened(text, failed) if self.truncates(text, failed) else text

    def shortened(self, text: str, failed: bool) -> str:
        return text[: self.failure_chars if failed else self.preview_chars]

    def carries(self, lines: list[str]) -> bool:
        """Whether a replacement of these lines can reach the model at all."""
        return True

    def room(self, failed: bool) -> int:
        """The characters that we may use in place of an output that would be truncated."""
        return (self.failure_chars if failed else self.preview_chars) - _RESERVED_CHARS


# Assumed when the reader is unknown and the output is too long for any agent.
TYPICAL = Limits(success_chars=30_000, failure_chars=10_000, preview_chars=2_250)
