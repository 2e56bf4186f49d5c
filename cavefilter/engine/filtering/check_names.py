"""Names a test, build or lint command by the words that open it, which hold no argument."""

from __future__ import annotations

from cavefilter.filters.table import TABLE
from cavefilter.shell.launchers import runs_scripts, see_through

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Argv

_FAMILIES = ("testing", "diagnostics")
_CHECKS = frozenset(
    {"build", "check", "compile", "e2e", "lint", "spec", "test", "tests", "type-check", "typecheck"}
    | {"verify"}
)
_BUILD_TOOLS = ("gradle", "mvn")
# A rule that named only one of these would allow much more than a check.
_TOO_WIDE = ("cargo", "cmake", "dotnet", "go", "node", "python")


def opening_of(argv: list[str]) -> list[str]:
    """`uv run pytest` for `uv run pytest -q tests`. Empty if there are no such words."""
    inner = see_through(argv)
    length = _name_length(inner) if inner else 0
    opening = argv[: len(argv) - len(inner) + length] if length else []
    # If it means the same without its options, then none of them has a value.
    bare = [word for word in opening if word == "-m" or word[:1] != "-" or word in inner[:length]]
    is_plain = all(
        word.lstrip("-").replace("-", "").replace(":", "").isalnum() for word in opening[1:]
    )
    return opening if is_plain and see_through(bare) == inner[:length] else []


def _name_length(inner: Argv) -> int:
    if runs_scripts(inner) or inner[0] in _BUILD_TOOLS:
        at = 2 if inner[1:2] == ("run",) else 1
        return at + 1 if inner[at:] and inner[at].partition(":")[0] in _CHECKS else 0
    known = {name for row in TABLE if row.family in _FAMILIES for name in row.programs}
    length = next((n for n in (3, 2, 1) if inner[n - 1 :] and " ".join(inner[:n]) in known), 0)
    if length == 1 and inner[1:2] and inner[1] in _CHECKS and inner[0] in (*_TOO_WIDE, "ruff"):
        return 2
    return 0 if length == 1 and inner[0] in _TOO_WIDE else length
