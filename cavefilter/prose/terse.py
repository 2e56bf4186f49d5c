"""Terse mode: which level a conversation is at, and what the model must be told about it.

A conversation's state holds `chosen` (its own level, which beats the default), `told` (the level
whose rules are in its context) and `prompts` (how many have passed since it was told).
"""

from __future__ import annotations

from cavefilter import assets
from cavefilter.config import Config
from cavefilter.config.defaults import TERSE_LEVELS as LEVELS
from cavefilter.model.agent import AFTER_COMPACTION, PROMPT, Event
from cavefilter.prose.session import Session, is_twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json

# Most agents keep a prompt that starts with a slash for themselves.
_COMMANDS = ("/cavefilter-terse", "/cavefilter:terse", "cavefilter-terse")
_OFF_PHRASES = ("terse off", "terse mode off", "stop terse", "stop terse mode", "normal mode")
_PUNCTUATION = ".,;:!?'\"`"


def rules(level: str) -> str:
    if level == "off":
        return _level_text("off", level)
    return assets.text("rules/terse.md", level=level, style=_level_text(level, level)).strip()


def reminder(level: str) -> str:
    return _level_text("reminder", level)


def _level_text(name: str, level: str) -> str:
    lines = assets.text("rules/levels.md", level=level).splitlines()
    return dict(line.split(": ", 1) for line in lines)[name]


def note_for(event: Event, config: Config, session: Session, conversation: Session) -> str:
    """The text to inject, if any. For a subagent, `conversation` is its parent's session."""
    if event.kind == PROMPT and event.text is None:
        return ""
    prompt = event.text or ""
    request = _requested_level(prompt)
    default = config.text("terse.level")
    if request is None and default == "off" and not conversation.exists():
        return ""
    chosen = conversation.read().get("chosen")
    level = chosen if chosen in LEVELS else default
    with session as state:
        if is_twin(event, state):
            return ""
        if event.kind == AFTER_COMPACTION:
            state["told"] = "off"
        if level != "off" and prompt.lower().strip(_PUNCTUATION) in _OFF_PHRASES:
            request = "off"
        if request is not None:
            return _switch(request, level, state)
        if state.get("told", "off") != level:
            return _send_rules(level, state)
        if level == "off" or event.kind != PROMPT:
            return ""
        state["prompts"] = state.get("prompts", 0) + 1
        every = int(config.number("terse.remind_every"))
        return reminder(level) if every > 0 and state["prompts"] % every == 0 else ""


def _requested_level(prompt: str) -> str | None:
    """The word after our command, "" if there is none, or None for any other prompt."""
    words = prompt.split(None, 2)
    if not words or words[0] not in _COMMANDS:
        return None
    return words[1].lower().strip(_PUNCTUATION) if len(words) > 1 else ""


def _switch(request: str, level: str, state: Json) -> str:
    if not request:
        request = "full" if level == "off" else level
    if request not in LEVELS:
        return f"Terse mode stays {level}: unknown level. The levels are {', '.join(LEVELS)}."
    state["chosen"] = request
    return _send_rules(request, state)


def _send_rules(level: str, state: Json) -> str:
    state.update(told=level, prompts=0)
    return rules(level)
