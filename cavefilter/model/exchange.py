"""The types that the proxy shares with the agents' adapters. They are the same for every API."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from cavefilter.model.tool import Tool

Json = Mapping[str, Any]
Path = tuple[str | int, ...]

LOOPBACK = "127.0.0.1"
NO_PROXY = ("no_proxy", "NO_PROXY")


class ToolDefinition(NamedTuple):
    """A tool that the model can call."""

    name: str
    fields: Collection[str]
    description: str = ""


class Use(NamedTuple):
    """A call of a tool. One that takes free text has it as the argument `input`."""

    id: str
    name: str
    arguments: Json
    # False where the API hands the result to code that the model wrote.
    read_by_model: bool = True


class ResultText(NamedTuple):
    """One text of a tool result, in its place in the conversation."""

    key: bytes
    call_id: object
    text: str
    path: Path
    # All the texts of the same result, and this one's place among them.
    texts: Sequence[str]
    place: int
    failed: bool = False
    running: bool = False
    # None if the conversation does not hold the call.
    use: Use | None = None
    # Its message's index in the request. Negative if only an earlier request held it.
    message: int = 0
    # How many of the model's turns come before it.
    turn: int = 0


class Output(NamedTuple):
    """What one call printed, and where that stands in the text of a result."""

    tool: Tool
    start: int
    end: int
    text: str
    exit_code: int | None = None
    # The output is inside a JSON string, and so is escaped.
    quoted: bool = False


class Envelope(NamedTuple):
    """The outputs in a result that may be compacted. The text around them is the agent's."""

    outputs: Sequence[Output] = ()
    notice: re.Pattern[str] | None = None

    def keeps_notices(self, output: str, compacted: str) -> bool:
        """Whether the agent's remarks amid an output, such as where it cut, are still there."""
        notice = self.notice
        return not notice or set(notice.findall(output)) <= set(notice.findall(compacted))


class RequestFormat(Protocol):
    """An adapter's `envelope` module, which reads the text that its agent adds to a request."""

    # Finds the working folder in the opening messages.
    FOLDER: re.Pattern[str]
    # Whether the agent's commands get a PATH that may lack cavefilter.
    RESETS_PATH: bool

    def session(self, headers: Mapping[str, str]) -> tuple[str, str] | None:
        """The session and the subagent, if this agent sent the request."""

    def is_shell(self, definition: ToolDefinition) -> bool:
        """Whether this tool runs shell commands, although its name and fields do not say so."""

    def is_planning(self, texts_newest_first: Iterable[str | ResultText]) -> bool:
        """Whether the agent is in a plan mode in which it cannot run `cavefilter recall`."""

    def open_up(self, result: ResultText, results: Sequence[ResultText], is_own: bool) -> Envelope:
        """Find the outputs in `result`, which is one of the conversation's `results`.

        `is_own` is False for a client without an adapter, which is read as the default agent.
        """


@dataclass(frozen=True)
class Network:
    """A client's proxy and TLS settings, which our proxy must use on its behalf."""

    # The HTTP proxy for each scheme, and the hosts that bypass it.
    proxies: Mapping[str, str]
    no_proxy: Sequence[str]
    # Files with further certificate authorities.
    authorities: Sequence[str] = ()
    # The client's own certificate.
    certificate: str | None = None
    key: str | None = None
    passphrase: str = field(default="", repr=False)

    @classmethod
    def of(cls, variables: Mapping[str, str], fallbacks: Sequence[str] = ("all",)) -> "Network":
        """Read the usual variables. `fallbacks` names further schemes to try, as in `all_proxy`."""
        proxies = {}
        for scheme in ("http", "https"):
            names = [f"{each}_proxy" for each in (scheme, *fallbacks)]
            values = [variables.get(spelled) for name in names for spelled in (name, name.upper())]
            if url := next(filter(None, values), None):
                proxies[scheme] = url.strip()
        exempt = [host for name in NO_PROXY for host in hosts_in(variables.get(name, ""))]
        return cls(proxies, exempt, [path] if (path := variables.get("SSL_CERT_FILE")) else [])


def hosts_in(no_proxy: str) -> list[str]:
    """`"a, b c"` gives `["a", "b", "c"]`."""
    return no_proxy.replace(",", " ").split()


def exempts_loopback(no_proxy: str) -> bool:
    return not {LOOPBACK, "*"}.isdisjoint(hosts_in(no_proxy))


def with_loopback(no_proxy: str) -> str:
    return no_proxy if exempts_loopback(no_proxy) else ",".join([*hosts_in(no_proxy), LOOPBACK])


def loopback_exemption(variables: Mapping[str, str]) -> dict[str, str]:
    """Return NO_PROXY with loopback added, so that no key goes to an HTTP proxy unencrypted."""
    given = {name: variables.get(name) or variables.get(name.swapcase(), "") for name in NO_PROXY}
    return {name: with_loopback(hosts) for name, hosts in given.items()}


@dataclass
class Launch:
    """A command that `wrap` is about to run."""

    # Takes the proxy's URL, and gives the arguments.
    argv_for: Callable[[str], list[str]]
    network: Network
    # For its environment, unless the user has set them.
    variables: Mapping[str, str] = field(default_factory=dict)
    # Whether it finds the proxy by its API's variable. That is then also where the upstream is.
    reads_variable: bool = True
    # Where its requests go without us, with a key and with a login. None for the API's default.
    upstream: str | None = None
    login_upstream: str | None = None
    # What the user loses behind a proxy, and must agree to.
    loss: str = ""
    # The client will keep no record of the conversation.
    is_ephemeral: bool = False


class Wrapping(Protocol):
    """An adapter's `wrapping` module."""

    API: str

    def runs(self, argv: Sequence[str]) -> bool:
        """Whether this starts the agent, and the agent ignores its API's variable."""

    def launch(self, argv: Sequence[str], has_upstream: bool) -> Launch:
        """Plan how to start `argv`, which is empty for `cavefilter proxy`. Raises CannotWrap."""


class CannotWrap(Exception):
    """The command cannot run behind the proxy. The message says why, in whole sentences."""
