"""How `cavefilter wrap` points Claude Code at the proxy. Any other command may start it too."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from cavefilter.agents.claude_code.permissions import settings_files, sources
from cavefilter.model.exchange import (
    LOOPBACK,
    NO_PROXY,
    CannotWrap,
    Launch,
    Network,
    exempts_loopback,
    with_loopback,
)

API = "messages"
# Behind any other base URL, Claude Code puts every tool's schema into every request.
_VARIABLES = {"ENABLE_TOOL_SEARCH": "true"}

_PROGRAM = re.compile(r"claude(?:\.(?:exe|cmd))?", re.IGNORECASE)
_PROJECT_SCOPES = ("project", "local")
_FILE_SCOPES = ("user", *_PROJECT_SCOPES)


def runs(argv: Sequence[str]) -> bool:
    """Always False, because Claude Code finds the proxy by ANTHROPIC_BASE_URL."""
    return False


def launch(argv: Sequence[str], has_upstream: bool) -> Launch:
    is_claude = bool(argv and _PROGRAM.fullmatch(os.path.basename(argv[0])))
    flags, project = sources.parse_flags(list(argv[1:])), os.getcwd()
    settings = _settings(project, flags)
    # Like the client, we let only a trusted project choose who sees the traffic.
    is_trusted = (is_claude and ("-p" in flags or "--print" in flags)) or (
        settings_files.is_trusted(project)
    )
    followed = [source for source in settings if is_trusted or source.scope not in _PROJECT_SCOPES]
    variables = {**os.environ, **_variables(followed)}
    command = list(argv)
    if argv:  # the client takes just one --settings
        command[1:1] = _exempting_loopback(settings, is_claude and "--settings" not in flags)
    skips_history = variables.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "").lower() in ("1", "true")
    return Launch(
        lambda url: command,
        _network(variables),
        _VARIABLES,
        loss=_loss(),
        is_ephemeral="--no-session-persistence" in flags or (is_claude and skips_history),
    )


def _settings(project: str, flags: dict[str, list[str]]) -> list[sources.Source]:
    """The settings that the command will load behind a proxy, the weakest first."""
    found = sources.Sources(project)
    found.flags = flags  # and not those of a client that we may be running under
    loaded = [each for each in found.all if each.scope in _FILE_SCOPES and found.is_loaded(each)]
    for value in flags.get("--settings", [])[-1:]:
        with suppress(settings_files.UnreadableError):  # the client will say so
            if value.lstrip().startswith("{"):
                given = settings_files.parse(value, "--settings")
            else:
                given = settings_files.read_named(value)
            loaded.append(sources.Source("--settings", "--settings", given))
    loaded += [each for each in found.all if each.scope == "managed"]
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    state = os.path.join(folder, ".claude.json")
    with suppress(settings_files.UnreadableError):  # it can have an `env` too
        loaded.insert(0, sources.Source("user", state, settings_files.read(state)))
    return loaded


def _variables(settings: Sequence[sources.Source]) -> dict[str, str]:
    return {name: str(value) for each in settings for name, value in each.table("env").items()}


def _network(variables: Mapping[str, str]) -> Network:
    # The client takes one proxy for both schemes: the first of these that is set.
    network = Network.of(variables, fallbacks=("http", "all"))
    via, extra = network.proxies.get("https"), variables.get("NODE_EXTRA_CA_CERTS")
    return replace(
        network,
        proxies={"http": via, "https": via} if via else {},
        authorities=[*network.authorities, *filter(None, [extra])],
        certificate=variables.get("CLAUDE_CODE_CLIENT_CERT") or None,
        key=variables.get("CLAUDE_CODE_CLIENT_KEY") or None,
        passphrase=variables.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", ""),
    )


def _exempting_loopback(settings: Sequence[sources.Source], may_add_flag: bool) -> list[str]:
    """Arguments that restore what `wrap` puts into NO_PROXY, where the settings replace that.

    Raises CannotWrap if the client would still send our URL to an HTTP proxy.
    """
    variables = _variables(settings)
    replaced = [n for n in NO_PROXY if n in variables and not exempts_loopback(variables[n])]
    if not (replaced and _network({**os.environ, **variables}).proxies):
        return []
    # Only managed settings outrank the flag.
    managed = _variables([source for source in settings if source.is_managed])
    restored = {
        n: with_loopback(variables[n]) for n in replaced if may_add_flag and n not in managed
    }
    # The client heeds both spellings, but on Windows they are one variable.
    if len(replaced) - len(restored) >= (1 if os.name == "nt" else len(NO_PROXY)):
        culprit = [each for each in settings if set(replaced) & set(each.table("env"))][-1]
        raise CannotWrap(
            "Claude Code would send its key and prompts to your HTTP proxy, unencrypted. "
            f"Add {LOOPBACK} to NO_PROXY in {culprit.name}."
        )
    return ["--settings", json.dumps({"env": restored})] if restored else []


def _loss() -> str:
    """Return a warning if Claude Code would drop server-managed settings behind the proxy."""
    if not settings_files.has_server_managed():
        return ""
    return (
        f"your organisation has server-managed settings ({settings_files.server_path()}), "
        "and behind a proxy Claude Code drops them, deny rules included."
    )
