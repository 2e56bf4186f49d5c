"""Claude Code's hook events and replies."""

from __future__ import annotations

import os
import time

from cavefilter.agents.claude_code import mod, tools
from cavefilter.base import places
from cavefilter.base.files import read_bytes
from cavefilter.model import agent, entry
from cavefilter.model.agent import Event
from cavefilter.model.tool import SHELL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json
    from cavefilter.model.agent import OtherHook, Reply
    from cavefilter.model.tool import ToolOutput

_KINDS = {
    "PreToolUse": agent.BEFORE_TOOL,
    "PostToolUse": agent.AFTER_TOOL,
    "PostToolUseFailure": agent.AFTER_TOOL,
    "SessionStart": agent.START,
    "UserPromptSubmit": agent.PROMPT,
    "PreCompact": agent.BEFORE_COMPACTION,
    "PostCompact": agent.AFTER_COMPACTION,
    "SubagentStart": agent.SUBAGENT_START,
    "SubagentStop": agent.SUBAGENT_STOP,
}
_TAKE_A_NOTE = ("SessionStart", "UserPromptSubmit", "SubagentStart")
# The first client that takes a hook's replacement of a built-in tool's result.
FIRST_TO_REPLACE = (2, 1, 121)
_KEEPS_NO_HISTORY = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
_RECENT_BYTES = 1 << 20
_SURELY_WARM_SECONDS = 240
_ROLES_WITH_BASH = ("general-purpose", "Explore", "Plan")
# The client submits these by itself. Nobody typed them.
_AUTOMATIC = ("<task-notification", "<scheduled-task")
_RUN_INIT = (
    "Failed commands are not compacted, because an earlier release installed these hooks. "
    "Run `cavefilter init` again, with --project or --shared if you used that."
)


def parse(payload: Json) -> Event | None:
    # Copilot runs these hooks too, and would obey a rewrite that its own rules have not judged.
    if "COPILOT_PROJECT_DIR" in os.environ and "timestamp" in payload:
        return None
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    if kind == agent.START and payload.get("source") == "compact":
        kind = agent.AFTER_COMPACTION
    if not kind or _is_the_mods(kind, payload):
        return None
    return ClaudeEvent(kind, payload)


def _is_the_mods(kind: str, payload: Json) -> bool:
    if kind == agent.BEFORE_TOOL and payload.get("tool_name") in tools.SHELLS:
        return mod.is_set(mod.REWRITES_VARIABLE)
    return kind == agent.AFTER_TOOL and mod.is_set(mod.LIVE_VARIABLE)


def _has_entries_from_before_the_mod() -> bool:
    """The first release's entries set no variable, and start a launcher that says its format."""
    if version := os.environ.get(entry.VARIABLE):
        return version == "2"
    return b"launcher, format 1. `cavefilter init`" in read_bytes(places.launcher())


def command_event(command: object, cwd: str, mode: str) -> Event:
    """The event that would announce this command."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "permission_mode": mode}
    return ClaudeEvent(agent.BEFORE_TOOL, {"hook_event_name": "PreToolUse", "cwd": cwd, **call})


class ClaudeEvent(Event):
    agent = "claude"
    may_fold = tools.MAY_FOLD

    def __init__(self, kind: str, payload: Json) -> None:
        super().__init__(kind, payload)
        self._name = payload["hook_event_name"]
        self.session, self.subagent = self._field("session_id"), self._field("agent_id")
        self.role, self.cwd = self._field("agent_type"), self._field("cwd")
        self.turn, self.call_id = self._field("prompt_id"), self._field("tool_use_id")
        in_settings = f"settings{os.environ.get(entry.VARIABLE, '')}"
        self.installation = "plugin" if os.environ.get("CLAUDE_PLUGIN_ROOT") else in_settings
        self.is_beside_mod = mod.is_set(mod.LIVE_VARIABLE)
        self.is_planning = payload.get("permission_mode") == "plan"
        self.takes_note = self._name in _TAKE_A_NOTE
        if kind in (agent.BEFORE_TOOL, agent.AFTER_TOOL):
            self.tool = tools.tool_of(str(payload["tool_name"]), payload["tool_input"])
            match payload.get("context_window"):
                case {"context_window_size": int(tokens)}:
                    self.context_window = (self._field("model"), tokens)
        elif kind == agent.BEFORE_COMPACTION:
            self.may_put_off = payload.get("trigger") == "auto"
        elif kind == agent.START and payload.get("prompt_cache_likely_expired"):
            match payload.get("context_tokens"), payload.get("estimated_cache_write_usd"):
                case int(tokens), int(dollars) | float(dollars):
                    self.reload = (tokens, dollars)
        elif kind == agent.PROMPT:
            self.text = typed(self._field("prompt").strip())
            if not self.is_beside_mod and _has_entries_from_before_the_mod():
                self.notice = _RUN_INIT
        elif kind == agent.SUBAGENT_STOP and not payload.get("stop_hook_active"):
            answer = payload.get("last_assistant_message")
            self.text = answer if isinstance(answer, str) else None
        # Other tools are mostly announced in the background, from where it would reach the model.
        self.takes_message = kind in (agent.AFTER_TOOL, agent.PROMPT) or self.tool.kind == SHELL

    def __enter__(self) -> None:
        from cavefilter.agents.claude_code.permissions import sources

        found = sources.read_once(sources.project_for(self.cwd))
        self.is_ephemeral = "--no-session-persistence" in found.flags or _is_on(_KEEPS_NO_HISTORY)
        self._note_skills_and_plugins()
        if self.kind == agent.AFTER_TOOL:
            self.output = self._output()
        if self.kind in (agent.AFTER_TOOL, agent.START) and not self.client_version:
            self._read_version()

    def __exit__(self, *exception: object) -> None:
        from cavefilter.agents.claude_code.permissions import sources

        sources.forget()

    def render(self, reply: Reply) -> Json | None:
        answer: Json = {"systemMessage": reply.message} if reply.message else {}
        specific: Json = {}
        if reply.refusal and self.kind != agent.BEFORE_TOOL:
            answer |= {"decision": "block", "reason": reply.refusal}
        elif reply.refusal:
            specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
        elif self.kind == agent.BEFORE_TOOL:
            if reply.command is not None:
                # The reply replaces the whole input, so the other fields have to come along.
                specific["updatedInput"] = {**self.payload["tool_input"], "command": reply.command}
            if reply.approve:
                specific["permissionDecision"] = "allow"
        elif reply.texts is not None or reply.window:
            specific["updatedToolOutput"] = tools.replaced(self.payload["tool_response"], reply)
        if note := reply.window.note if reply.window else reply.note:
            specific["additionalContext"] = note
        if specific:
            answer["hookSpecificOutput"] = {"hookEventName": self._name, **specific}
        return answer or None

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        from cavefilter.agents.claude_code import user_hooks

        return user_hooks.on_call(self.payload, *commands)

    def offers_shell(self) -> bool:
        if (self.subagent or self.role) and self.role not in _ROLES_WITH_BASH:
            return False
        from cavefilter.agents.claude_code.permissions import sources

        found = sources.of(sources.project_for(self.cwd))
        return found.offers_recall("PowerShell" if self.tool.is_powershell else "Bash")

    def transcript(self) -> str:
        from cavefilter.agents.claude_code.transcript_paths import of_event

        return of_event(self.payload)

    def may_be_cold(self) -> bool:
        if not os.path.isfile(path := self.transcript()):
            return False
        from cavefilter.agents.claude_code.live_chain import is_synthetic, live_rows

        lately = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - _SURELY_WARM_SECONDS))
        replies = (row for row in live_rows(path) if row.get("type") == "assistant")
        real = (row for row in replies if not is_synthetic(row))
        return str(next(real, {}).get("timestamp", lately)) < lately

    def is_attended(self) -> bool:
        from cavefilter.agents.claude_code.permissions import sources

        flags = sources.launch_flags()
        return (
            os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
            and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", "1") == "1"
            and not (flags is None or "-p" in flags or "--print" in flags)
            and self.payload.get("source", "user") == "user"
            and "[Image #" not in self._field("prompt")
        )

    def still_holds(self, call_id: str) -> bool:
        from cavefilter.agents.claude_code.live_chain import still_holds

        path = self._field("transcript_path")
        return bool(path) and still_holds(path, call_id, prompt=self.turn, call=self.call_id)

    def shown_result(self, call_id: str) -> str | None:
        from cavefilter.agents.claude_code.live_chain import blocks, live_rows

        rows = live_rows(self.transcript(), _RECENT_BYTES)
        results = (block for row in rows for block in blocks(row, "tool_result"))
        found = next((each for each in results if each.get("tool_use_id") == call_id), {})
        return found["content"] if isinstance(found.get("content"), str) else None

    def _output(self) -> ToolOutput:
        return tools.output_of(self.tool, self.payload, self.cwd)

    def _read_version(self) -> None:
        """From "claude-code_2-1-358_harness". An older client says it only in its transcript."""
        program, _, rest = os.environ.get("AI_AGENT", "").partition("_")
        if program == "claude-code":
            self.client_version = rest.partition("_")[0].replace("-", ".")
        elif os.path.isfile(path := self._field("transcript_path")):
            from cavefilter.agents.claude_code.live_chain import live_rows

            self.client_version = str(next(live_rows(path, _RECENT_BYTES), {}).get("version", ""))
        numbers = [int(each) for each in self.client_version.split(".") if each.isdecimal()]
        if len(numbers) == 3 and tuple(numbers) < FIRST_TO_REPLACE:
            self.ignores_replacement = (
                f"Claude Code {self.client_version} ignores a hook's replacement of a result. "
                "Update it."
            )

    def _note_skills_and_plugins(self) -> None:
        """The model starts a skill with a tool, and the user with a slash."""
        words = self._field("prompt")[:1000].split()
        skills = [word for word in words if word[0] == "/"] if words and words[0][0] == "/" else []
        if self.tool.name == "Skill":
            skills = [str(self.tool.asked.get("skill")).strip()]
        if self.session and (skills or self.kind in (agent.START, agent.PROMPT)):
            from cavefilter.agents.claude_code import user_hooks

            user_hooks.note_plugins(self.payload)
            for skill in skills:
                user_hooks.note_skill(self.payload, skill)


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")


def typed(prompt: str) -> str | None:
    """A prompt as the user wrote it, or None if the client sent it by itself."""
    if prompt.startswith("<command-"):
        return f"{_tagged(prompt, 'command-name')} {_tagged(prompt, 'command-args')}"
    return None if prompt.startswith(_AUTOMATIC) else prompt


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
