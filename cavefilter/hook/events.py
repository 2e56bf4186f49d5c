"""Reads one hook event from stdin, and prints the reply. It exits 0 whatever happens."""

from __future__ import annotations

import os

from cavefilter import agents
from cavefilter import config as configuration
from cavefilter.base import fastjson, places
from cavefilter.base.files import write_all
from cavefilter.engine.core import Engine
from cavefilter.model import agent as kinds
from cavefilter.model.agent import Reply
from cavefilter.store import conversations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json
    from cavefilter.config import Config
    from cavefilter.model.agent import Event, OtherHook

# After this long the hook says nothing, and the call goes on as it would without us.
DEADLINE_SECONDS = 10.0
# A tool's output may be vast. This is within `entry.TIMEOUT_SECONDS`, when the agent gives up.
AFTER_TOOL_SECONDS = 25.0


def serve(agent: str = agents.DEFAULT) -> int:
    try:
        _exit_after(DEADLINE_SECONDS)
        payload = _read_event()
        if configuration.disabled() or agent not in agents.PACKAGES:
            return 0
        event = agents.part(agent, "protocol").parse(payload)
        if event and event.kind == kinds.AFTER_TOOL:
            _exit_after(AFTER_TOOL_SECONDS)
        if event and (answer := reply(event, configuration.load(event.cwd))):
            lines = answer if isinstance(answer, list) else [answer]
            data = "\n".join(map(fastjson.dumps, lines)).encode("ascii")
            _exit_after(0)  # half a reply would be worse than a late one
            write_all(1, data)
    except BaseException:
        if os.environ.get("CAVEFILTER_DEBUG"):
            raise
    return 0


def reply(event: Event, config: Config) -> Json | list[Json] | None:
    """The answer to a hook's event, in the agent's own form."""
    engine = Engine(for_conversation(config, event.session))
    answer = handle(event, engine)
    engine.add_to_history(answer.rows)
    return event.render(answer)


def for_conversation(config: Config, session: str) -> Config:
    """The user can turn us off for one conversation, with the mod's `/cavefilter off`."""
    if session and conversations.is_off(places.data_dir(), session):
        return configuration.Config({**config.values, "enabled": False})
    return config


def handle(event: Event, engine: Engine) -> Reply:
    """Takes an event of any agent, from a hook or from the mod."""
    answer, yielded_to = Reply(), []
    with event:
        if event.kind == kinds.AFTER_TOOL:
            from cavefilter.hook import after_tool

            yielded_to = after_tool.handle(event, engine, answer)
        elif event.kind == kinds.BEFORE_TOOL:
            _before_tool(event, engine, answer)
        else:
            from cavefilter.hook import conversation

            conversation.handle(event, engine, answer)
    if event.takes_message:
        news = _news(event, engine.config, yielded_to)
        answer.message = "\n".join(filter(None, (answer.message, news)))
    return answer


def _before_tool(event: Event, engine: Engine, answer: Reply) -> None:
    if event.role.startswith("cavefilter"):
        from cavefilter.prose import hooks

        hooks.handle(event, engine.config, answer)
    if not answer.refusal:
        from cavefilter.hook import before_tool

        before_tool.handle(event, engine, answer)


def _news(event: Event, config: Config, yielded_to: list[OtherHook]) -> str:
    """Tells the user, once in a conversation, what is off and how to turn it on."""
    subjects = {hook.id: hook.advice(places.marker_command()) for hook in yielded_to}
    if event.notice:
        subjects[event.notice] = event.notice
    if config.is_broken:
        subjects["config"] = f"{config.problems[0].rstrip('.')}. {configuration.OFF_UNTIL_FIXED}"
    elif not config.is_off and os.path.isdir(f"{places.project_of(event.cwd)}/.cavefilter"):
        subjects |= _untrusted(places.project_of(event.cwd), config)
    return "\n".join(
        f"cavefilter: {text.removeprefix('cavefilter ')}"
        for key, text in subjects.items()
        if event.session and conversations.is_new(places.data_dir(), event.session, key)
    )


def _untrusted(project: str, config: Config) -> dict[str, str]:
    from cavefilter.engine.user import user_filters

    shared = configuration.project_path(project)
    found = {problem: problem for problem in config.problems[:1] if problem.startswith(shared)}
    for file in user_filters.find(project):
        if file.trust() == "changed":
            found[file.path] = (
                f"{file.path} has changed since you trusted it, so its filters are off. "
                f"Read it, then run `{places.marker_command()} trust`."
            )
    return found


def _read_event() -> Json:
    """Acts on the first complete object, because on Windows stdin closes late."""
    chunks = []
    while chunk := os.read(0, 1 << 20):
        chunks.append(chunk)
        if os.name == "nt" and chunk.rstrip().endswith(b"}"):
            try:
                return _parse(chunks)
            except ValueError:
                pass
    return _parse(chunks)


def _parse(chunks: list[bytes]) -> Json:
    event = fastjson.loads(b"".join(chunks).decode("utf-8", "replace"))
    if not isinstance(event, dict):
        raise ValueError("a hook event is a JSON object")
    return event


def _exit_after(seconds: float) -> None:
    """0 cancels. A Python thread would not do: a pattern that backtracks never lets it run."""
    if os.name == "posix":
        import _signal  # type: ignore[import-not-found]

        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.setitimer(_signal.ITIMER_REAL, seconds)
        return
    import faulthandler  # it exits with 1, which our hook entries hide from the agent

    faulthandler.cancel_dump_traceback_later()
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True, file=os.open(os.devnull, os.O_WRONLY))
