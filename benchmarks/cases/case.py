"""One command in one state of a sample project."""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from benchmarks.facts import Fact, says
from benchmarks.samples.project import Step

# Reads facts off the raw output, where they depend on the versions of Python and the tools.
Reader = Callable[[str], list[Fact]]


@dataclass(frozen=True)
class Case:
    name: str
    # `$API` stands for the sample service's address.
    command: str
    # The first builds the project, and the others change it.
    steps: Sequence[Step]
    # A string is wording that must be there.
    needs: Sequence[str | Fact | Reader]
    _: KW_ONLY
    fails: bool = False
    # Commands that must succeed for the toolchain to count as present.
    probes: Sequence[str] = ()

    def facts(self, raw: str) -> list[Fact]:
        facts: list[Fact] = []
        for need in self.needs:
            if isinstance(need, str):
                facts.append(says(need))
            else:
                facts += [need] if isinstance(need, Fact) else need(raw)
        return facts


def each(pattern: str, make: Callable[..., Fact] = says) -> Reader:
    """A fact from the groups of each distinct match."""

    def read(raw: str) -> list[Fact]:
        found = dict.fromkeys(match.groups() for match in re.finditer(pattern, raw, re.MULTILINE))
        return [make(*groups) for groups in found] or [Fact(pattern, lambda _: False)]

    return read
