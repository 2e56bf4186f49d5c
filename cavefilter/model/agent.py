"""What an agent tells a hook, and what the hook answers.

An adapter's `protocol` module has `parse(payload) -> Event | None`, and subclasses `Event`. An
adapter with no `permissions` rewrites no command.
"""

from __future__ import annotations

from cavefilter.base.files import digest, encode
from cavefilter.model.tool import EXACT, Tool, ToolOutput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.base.fastjson import Json
    from cavefilter.model.call import HistoryRow
    from cavefilter.model.tool import Window

# The kinds of event.
BEFORE_TOOL, AFTER_TOOL = "before", "after"
START, PROMPT = "start", "prompt"
BEFORE_COMPACTION, AFTER_COMPACTION = "before compaction", "after compaction"
SUBAGENT_START, SUBAGENT_STOP = "subagent start", "subagent stop"
# When another hook runs.
BEFORE, AFTER, AFTER_FAILURE = "before", "after", "after failure"
_LONGEST_LABEL = 60


class Event:
    """The defaults are those that are safe where an agent does not say."""

    # The agent's key in `agents.PACKAGES`.
    agent = ""
    # Both together name a context: a conversation, or one subagent in it.
    session = subagent = ""
    # The type of that subagent.
    role = ""
    cwd = ""
    # Names the user's message that is being answered.
    turn = ""
    # What the user wrote, or what a subagent answered. Not set for what an agent sends by itself.
    text: str | None = None
    # Tells apart two installations that both get this event.
    installation = ""
    # How the event came in, for the history and for `doctor`: "hook" or "mod".
    door = "hook"
    # A hook got this event while the mod is live.
    is_beside_mod = False
    # Empty where the agent does not say.
    client_version = ""
    # Says so in a sentence, if this client is known to ignore a replaced result.
    ignores_replacement = ""
    # The agent keeps no record of this conversation, so no text of ours may outlive it.
    is_ephemeral = False
    # Something that is off, which the user is told once in the conversation.
    notice = ""
    # A Read's reply is its exact text, and that may leave out most line numbers.
    sets_read_text = thins_numbers = False
    # Whether the reply can carry a note for the model, and a message for the user alone.
    takes_note = takes_message = False
    # Whether we would learn of it if the model lost an earlier result. If not, nothing is folded.
    may_fold = False
    # The model is only planning, and may be unable to run `recall`.
    is_planning = False
    # The model's name and the most tokens that it takes, where the agent says.
    context_window: tuple[str, int] | None = None
    # The agent decided on this compaction by itself, and would accept a refusal.
    may_put_off = False
    # The agent's own word on a resumed conversation with no cache: its tokens, and their price.
    reload: tuple[int, float] | None = None

    tool = Tool("", EXACT)
    call_id = ""
    output = ToolOutput()

    def __init__(self, kind: str, payload: Json) -> None:
        self.kind = kind
        self.payload = payload

    def __enter__(self) -> None:
        """An event is handled in a `with` block, during which an adapter may cache its settings."""

    def __exit__(self, *exception: object) -> None:
        pass

    def render(self, reply: Reply) -> Json | list[Json] | None:
        """A list is printed as JSON lines."""
        raise NotImplementedError

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        """The hooks besides ours that get this call, or would if it ran one of `commands`."""
        return []

    def offers_shell(self) -> bool:
        """Whether a model that has run no command so far could run one."""
        return False

    def transcript(self) -> str:
        """The file that holds this context. It exists for as long as that can be resumed."""
        return ""

    def may_be_cold(self) -> bool:
        """A quick look at whether the last reply is old enough for a cache to have expired."""
        return False

    def is_attended(self) -> bool:
        """Whether a person surely typed this prompt, and could send all of it again."""
        return False

    def still_holds(self, call_id: str) -> bool:
        """Whether an earlier call is surely still in the conversation, which may be rewound."""
        return False

    def shown_result(self, call_id: str) -> str | None:
        """An earlier call's result as the agent's own log has it, if that can be found."""
        return None

    def _field(self, name: str) -> str:
        return str(self.payload.get(name) or "")


class Reply:
    """Whatever is left at its default stays as the agent has it."""

    # Before a call: what runs instead, whether it runs unasked, and why it must not run.
    command: str | None = None
    approve = False
    # Also why a subagent's answer is sent back, a prompt is held, or a compaction is put off.
    refusal = ""
    # After a call: what stands for `output.texts`, or for `output.window`.
    texts: Sequence[str] | None = None
    window: Window | None = None
    # For the model, and for the user alone.
    note = ""
    message = ""
    # For the history, once the agent has taken the reply.
    rows: Sequence[HistoryRow] = ()


class OtherHook:
    """A hook that is not ours. Hooks run side by side, and the last to change a call wins."""

    __slots__ = (
        *("condition", "event", "folder", "id", "is_harmless", "label"),
        *("matcher", "may_change", "phase", "place", "remedy"),
    )

    def __init__(
        self,
        phase: str,
        event: str,
        place: str,
        label: str,
        identity: str,
        *,
        matcher: str = "",
        condition: str = "",
        may_change: bool = True,
    ) -> None:
        self.phase = phase
        # The agent's name for the event, where the hook is declared, and what it runs.
        self.event = event
        self.place = place
        self.label = label
        # The plugin's own folder, for the hook of a plugin.
        self.folder = ""
        self.id = digest(encode(identity), 5)
        # Which calls it gets, in the agent's own syntax.
        self.matcher = matcher
        self.condition = condition
        # False for one whose reply cannot replace a command or an output.
        self.may_change = may_change
        # The user has said so. It may still block a command, so it must see the command itself.
        self.is_harmless = False
        # Another way out than to declare it harmless, as a sentence.
        self.remedy = ""

    @property
    def stops_rewriting(self) -> bool:
        """Before a call it would race our rewrite. After it, it would be shown our text."""
        return (self.may_change or self.phase != BEFORE) and not self.is_harmless

    @property
    def stops_replacing(self) -> bool:
        """It may mask something that our replacement, or our store, would give away."""
        return self.may_change and self.phase == AFTER and not self.is_harmless

    def __str__(self) -> str:
        label = " ".join("".join(c if c.isprintable() else " " for c in self.label).split())
        if len(label) > _LONGEST_LABEL:
            label = f"{label[: _LONGEST_LABEL - 3]}..."
        return f"the {self.event} hook in {self.place}" + (f" (`{label}`)" if label else "")

    def advice(self, own_command: str = "cavefilter") -> str:
        """What is off because of this hook, and the step that turns it on."""
        return (
            f"cavefilter stands aside for {self}: where that hook runs, no output is compacted. "
            "If it never changes a command or its output, and does not rely on a command's text, "
            f"run `{own_command} harmless {self.id}`. {self.remedy}"
        ).rstrip()
