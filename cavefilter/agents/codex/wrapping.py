"""How `cavefilter wrap` points Codex at the proxy: by an argument, and with no file changed."""

import json
import os
import re
import shutil
import subprocess
import threading
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from cavefilter.base.files import decode, read_bytes
from cavefilter.base.text import decoded
from cavefilter.model.exchange import (
    LOOPBACK,
    NO_PROXY,
    CannotWrap,
    Json,
    Launch,
    Network,
    exempts_loopback,
)

API = "responses"
# Tells the hooks that scripts are compacted.
_VARIABLES = {"CAVEFILTER_PROXY": "codex"}

_PROGRAM = re.compile(r"codex(?:\.(?:exe|cmd|js))?", re.IGNORECASE)
_PACKAGE = re.compile(r"@openai/codex(?:@.+)?")
_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:export )?(\w+) *= *(["']?)(.*?)\2(?: +#.*)?\s*$""")
_ANSWER_SECONDS = 30


def runs(argv: Sequence[str]) -> bool:
    return _own_arguments_from(argv) > 0


def launch(argv: Sequence[str], has_upstream: bool) -> Launch:
    at = first = _own_arguments_from(argv)
    given: dict[str, Any] = {}
    profile: Json = {}
    asking = list(argv[:first])
    for option, value, end in _options(argv, first):
        if option in ("-p", "--profile"):
            profile = _profile(value)
            continue
        asking += [option, value]
        if option in ("-c", "--config"):
            # The overrides after a subcommand replace those before it, so ours joins the last.
            at = end
            _override(given, value)
    network = _network()
    with _app_server(asking) as ask:
        # Only Codex knows all its layers of settings, but its server takes no profile.
        effective = ask("config/read").get("config")
        key, upstream = _base_url(
            [given, profile, None if "--ignore-user-config" in argv else effective]
        )
        found = Launch(
            lambda url: [*argv[:at], "-c", f"{key}={url}", *argv[at:]],
            network,
            _VARIABLES,
            reads_variable=False,
            upstream=upstream,
            is_ephemeral="--ephemeral" in takewhile(lambda word: word != "--", argv[first:]),
        )
        if not (upstream or has_upstream):
            _follow_workspace(ask, found)
    return found


def _base_url(layers: Sequence[Any]) -> tuple[str, str | None]:
    """The setting that holds the provider's base URL, and its value."""
    provider = _setting(layers, "model_provider") or "openai"
    if provider == "openai":
        return "openai_base_url", _setting(layers, "openai_base_url")
    url = _setting(layers, "model_providers", provider, "base_url")
    signs_requests = _setting(layers, "model_providers", provider, "aws")
    if not url or signs_requests or "." in provider:
        raise CannotWrap(f"Codex's provider {provider!r} has no base URL that can be changed.")
    return f"model_providers.{provider}.base_url", url


def _follow_workspace(ask: Callable[[str], Json], found: Launch) -> None:
    """Route a ChatGPT workspace to its own backend, which Codex skips behind a base URL."""
    try:
        routing = ask("account/read").get("workspaceRouting") or {}
    except CannotWrap as error:
        found.loss = f"{error} So it is not known where your workspace's requests must go."
        return
    if origin := routing.get("backendOrigin"):
        found.login_upstream = f"{origin}/backend-api/codex"
    if (region := routing.get("accountRoutingOverride")) not in (None, "NO_CONSTRAINT"):
        found.loss = (
            f"your ChatGPT workspace is bound to a region ({region}), "
            "and behind a proxy Codex no longer asks for it."
        )


def _network() -> Network:
    """Return Codex's network settings. Its `.env` file overrides the environment."""
    path = os.path.join(_home(), ".env")
    lines = _ASSIGNMENT.findall(decode(read_bytes(path)))
    saved = {name: value for name, _, value in lines}
    network = Network.of({**os.environ, **saved})
    if network.proxies and not all(exempts_loopback(saved[n]) for n in NO_PROXY if n in saved):
        raise CannotWrap(
            "Codex could send its key and prompts to your HTTP proxy, unencrypted. "
            f"Add {LOOPBACK} to NO_PROXY in {path}."
        )
    own = os.environ.get("CODEX_CA_CERTIFICATE")
    return replace(network, authorities=[own]) if own else network


def _home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")


@contextmanager
def _app_server(argv: list[str]) -> Iterator[Callable[[str], Json]]:
    """Runs `codex app-server` for as long as a few questions take, and gives a way to ask them."""
    argv, pipe = [shutil.which(argv[0]) or argv[0], *argv[1:], "app-server"], subprocess.PIPE
    server = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    timer = threading.Timer(_ANSWER_SECONDS, server.terminate)
    timer.daemon = True
    timer.start()
    try:
        with suppress(CannotWrap):  # the next question fails too
            _ask(server, "initialize", clientInfo={"name": "cavefilter", "version": "1"})
        yield partial(_ask, server)
    finally:
        server.communicate()
        timer.cancel()
        timer.join()  # `wrap` takes signals in one thread only


def _ask(server: subprocess.Popen[bytes], method: str, **params: object) -> Json:
    assert server.stdin
    cause = "run `codex app-server` to see why"
    with suppress(OSError, ValueError):
        question = json.dumps({"id": method, "method": method, "params": params})
        os.write(server.stdin.fileno(), f"{question}\n".encode())
        answers = map(json.loads, server.stdout or ())
        answer: Json = next((each for each in answers if each.get("id") == method), {})
        if isinstance(result := answer.get("result"), dict):
            return result
        cause = answer.get("error", {}).get("message", cause)
    raise CannotWrap(f"Codex did not tell its settings ({method}): {cause}.")


def _own_arguments_from(argv: Sequence[str]) -> int:
    """Return the index of Codex's first argument, or 0 if `argv` does not run Codex."""
    if _PROGRAM.fullmatch(os.path.basename(argv[0])):
        return 1
    if os.path.basename(argv[0]).removesuffix(".cmd") not in ("npx", "bunx", "pnpm", "yarn"):
        return 0
    return next((at + 1 for at, word in enumerate(argv) if _PACKAGE.fullmatch(word)), 0)


def _options(argv: Sequence[str], first: int) -> Iterator[tuple[str, str, int]]:
    """The options that bear on the settings: name, value, and where the next argument is."""
    words = enumerate(argv[first:], first + 1)
    for end, word in words:
        if word == "--":
            return
        if found := re.fullmatch(
            r"(?s)(-[cp]|--(?:config|profile|enable|disable)(?==|$))=?(.*)", word
        ):
            after, value = (end, found[2]) if found[2] else next(words, (end, ""))
            yield found[1], value, after


def _override(settings: dict[str, Any], assignment: str) -> None:
    key, _, text = assignment.partition("=")
    *tables, name = key.strip().split(".")
    for table in tables:
        if not isinstance(settings.get(table), dict):
            settings[table] = {}
        settings = settings[table]
    try:
        settings[name] = tomllib.loads(f"value={text}")["value"]
    except ValueError:
        settings[name] = text.strip().strip("\"'")


def _profile(name: str) -> Json:
    path = os.path.join(_home(), f"{name}.config.toml")
    try:
        with open(path, "rb") as file:
            return tomllib.loads(decoded(file.read()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise CannotWrap(f"{path} cannot be read: {error}.") from None


def _setting(layers: Sequence[Any], *path: str) -> Any:
    for value in layers:
        for step in path:
            value = value.get(step) if isinstance(value, dict) else None
        if value:
            return value
    return None
