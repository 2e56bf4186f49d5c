"""Words for an earlier result, by which the model can find it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.store.contexts import Seen


class Names:
    """For the model's call number `call`, which reads `path`. `seen` is newest first."""

    def __init__(self, seen: Sequence[Seen], call: int, path: str = "") -> None:
        self._last_reads = {each.path: each.call for each in reversed(seen)}
        self._call = call
        self._path = path

    def of(self, source: Seen) -> str:
        ago = self._call - source.call
        when = f"{ago} calls ago" if ago > 1 else "just before"
        if not source.path:
            return f"`{source.name}` {when}"
        is_last = self._last_reads[source.path] == source.call
        if source.path == self._path:
            last = source.start + source.length - 1
            return "your last Read" if is_last else f"your Read of lines {source.start}-{last}"
        return f"your Read of {self._shortest(source.path)}" + ("" if is_last else f" {when}")

    def _shortest(self, path: str) -> str:
        """As much of its end as no other file that was read has."""
        others = {self._path, *self._last_reads} - {path}
        at = len(path)
        while (at := max(path.rfind("/", 0, at), path.rfind("\\", 0, at))) > 0:
            others = {other for other in others if other.endswith(path[at:])}
            if not others:
                return path[at + 1 :]
        return path
