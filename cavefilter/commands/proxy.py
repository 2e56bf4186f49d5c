"""`cavefilter proxy` and `cavefilter wrap`."""

import os
import shlex
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from cavefilter import agents
from cavefilter.base.escaping import printable
from cavefilter.model.call import EPHEMERAL
from cavefilter.model.exchange import (
    LOOPBACK,
    CannotWrap,
    Launch,
    Network,
    Wrapping,
    loopback_exemption,
)
from cavefilter.proxy.apis import Api
from cavefilter.proxy.apis.anthropic import Messages
from cavefilter.proxy.apis.openai import Responses
from cavefilter.proxy.compact import Options
from cavefilter.proxy.upstream import choose
from cavefilter.wrapper.process import CannotRun, callers_environment, die_by

if TYPE_CHECKING:  # it needs the proxy extra
    from cavefilter.proxy.service import Service

_APIS = {api.name: api for api in (Messages(), Responses())}
_DEFAULT_PORT = 8377
_RESUME = "Resume through the proxy any conversation that has gone through it"
_WITHOUT_MANAGED = "--without-managed-settings"
_SHARED_OPTIONS = (
    click.option(
        "--upstream",
        metavar="URL",
        help="Where requests go. Default: where they would go without the proxy.",
    ),
    click.option(
        "--api",
        type=click.Choice(list(_APIS)),
        help="Anthropic's API or OpenAI's. Default: messages, unless the command is Codex.",
    ),
    click.option(
        "--no-cut",
        is_flag=True,
        help="Lossless steps only: for an agent whose shell cannot run `cavefilter recall`.",
    ),
    click.option(
        "--sparse-line-numbers",
        is_flag=True,
        help="Number only the first and every tenth line of a Read.",
    ),
)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED_OPTIONS):
        command = option(command)
    return command


@click.command("proxy")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=_DEFAULT_PORT,
    show_default=True,
    help="On 127.0.0.1; 0 takes a free one.",
)
@_shared_options
def proxy_command(port: int, upstream: str | None, api: str | None, **flags: bool) -> None:
    """Serve a model API proxy that compacts tool results.

    A conversation that has gone through the proxy must be resumed through it.

    \b
    Example:
      cavefilter proxy &
      ANTHROPIC_BASE_URL=http://127.0.0.1:8377 python agent.py
    """
    model_api, launch = _launch([], api, has_upstream=True)
    service = _service(port, model_api, upstream, launch, flags, _say)
    variables = {model_api.variable: service.url, **launch.variables}
    if launch.loss:
        _say(launch.loss)
    if launch.network.proxies:
        variables |= loopback_exemption(os.environ)
        _say(f"clients need {LOOPBACK} in NO_PROXY, or they send their keys to your HTTP proxy.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with service:
            click.echo(f"Listening on {service.url}, forwarding to {service.upstream.origin}")
            click.echo("  export " + shlex.join(map("=".join, variables.items())))
            click.echo(f"{_RESUME}.")
            while True:
                time.sleep(1)
    except KeyboardInterrupt:
        pass


@click.command("wrap", context_settings={"allow_interspersed_args": False})
@_shared_options
@click.option(
    _WITHOUT_MANAGED,
    is_flag=True,
    help="Run although the agent will drop your organisation's server-managed settings.",
)
@click.argument("command", nargs=-1, required=True, metavar="-- CMD [ARGS]...")
def wrap_command(
    command: tuple[str, ...],
    upstream: str | None,
    api: str | None,
    without_managed_settings: bool,
    **flags: bool,
) -> None:
    """Run an agent or API client through a proxy of its own.

    A conversation that has gone through the proxy must be resumed through it.

    \b
    Examples:
      cavefilter wrap -- claude
      cavefilter wrap -- claude --resume
      cavefilter wrap -- codex
      cavefilter wrap --no-cut -- python agent.py
    """
    model_api, launch = _launch(command, api, upstream is not None)
    if launch.loss and not without_managed_settings:
        raise click.ClickException(
            f"{printable(launch.loss)} Nothing was run. The hooks (`cavefilter init`) change none "
            f"of that. To run all the same, pass {_WITHOUT_MANAGED}."
        )
    # The terminal is the child's until it ends.
    warnings: list[str] = []
    service = _service(0, model_api, upstream, launch, flags, warnings.append)
    # Loopback is exempted even where we see no HTTP proxy, since a client has settings of its own.
    variables = {**launch.variables, **callers_environment(), **loopback_exemption(os.environ)}
    if launch.is_ephemeral:
        variables[EPHEMERAL] = "1"
    else:
        _say(f"{_RESUME}, with `cavefilter wrap`.")
    if launch.reads_variable:
        variables[model_api.variable] = service.url
    try:
        status = service.run_client(launch.argv_for(service.url), variables)
    except CannotRun as error:
        _say(str(error))
        raise SystemExit(error.status) from None
    if status == 0 and not service.requests:
        warnings.append(
            "no request came through the proxy. "
            "If the client called the API, its own settings override the proxy's base URL."
        )
    for warning in warnings:
        _say(warning)
    raise SystemExit(die_by(-status) if status < 0 else status)


def _launch(command: Sequence[str], name: str | None, has_upstream: bool) -> tuple[Api, Launch]:
    """Return the command's API and how to start it. An unknown command gets the default agent's."""
    agent = _agent_of(command)
    wrapping: Wrapping = agents.part(agent or agents.DEFAULT, "wrapping")
    if name in (None, wrapping.API):
        try:
            launch = wrapping.launch(command, has_upstream)
        except (CannotWrap, OSError) as error:
            raise click.ClickException(printable(f"{error} Nothing was run.")) from None
    elif agent:
        raise click.UsageError(f"{agent} needs --api {wrapping.API}")
    else:  # then it is not the default agent, whose settings do not apply
        launch = Launch(lambda url: list(command), Network.of(os.environ))
    launch.is_ephemeral |= bool(os.environ.get(EPHEMERAL))
    return _APIS[name or wrapping.API], launch


def _agent_of(command: Sequence[str]) -> str | None:
    """The agent that this starts, if it is one that ignores its API's variable."""
    for agent in agents.PACKAGES if command and shutil.which(command[0]) else ():
        if (wrapping := agents.part(agent, "wrapping")) and wrapping.runs(command):
            return agent
    return None


def _service(
    port: int,
    api: Api,
    url: str | None,
    launch: Launch,
    flags: dict[str, bool],
    warn: Callable[[str], None],
) -> "Service":
    try:
        from cavefilter.proxy.service import CannotStart, Service
    except ImportError as error:
        raise click.ClickException(
            f"the proxy needs {error.name or 'aiohttp'}, which is not installed. "
            "Install cavefilter with its proxy extra: pip install 'cavefilter[proxy]'"
        ) from None
    source = "--upstream"
    if url is None and launch.reads_variable:
        url, source = os.environ.get(api.variable) or None, api.variable
    elif url is None:
        url, source = launch.upstream, "the agent's base URL"
    session = os.urandom(16).hex() if launch.is_ephemeral else ""
    options = Options(**flags, ephemeral_session=session)
    try:
        upstream = choose(api, launch.network, url, port, source, launch.login_upstream)
    except ValueError as error:
        raise click.UsageError(printable(str(error))) from None
    try:
        return Service(port, api, upstream, options, warn)
    except CannotStart as error:
        raise click.ClickException(printable(str(error))) from None


def _say(message: str) -> None:
    with suppress(OSError):  # the terminal has gone, which must not change the child's status
        click.echo(printable(f"cavefilter: {message}"), err=True)
