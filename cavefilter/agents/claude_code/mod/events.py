"""The mod's messages about tool calls, as events.

They have the fields of a hook's payload. A result also has `texts`, as the model would get them:
after the user's hooks, and after every mod that does not run behind ours.
"""

import os
import re
from typing import Any

from cavefilter.agents.claude_code import framing, line_numbers, tools, user_hooks
from cavefilter.agents.claude_code.mod.output_files import OutputFiles
from cavefilter.agents.claude_code.permissions import sources
from cavefilter.agents.claude_code.prompt_savings import is_small_model
from cavefilter.agents.claude_code.protocol import ClaudeEvent
from cavefilter.base.files import encode, read_bytes
from cavefilter.model import agent
from cavefilter.model.agent import AFTER, OtherHook
from cavefilter.model.tool import READ, SHELL, ToolOutput
from cavefilter.store import harmless

# The events at which a mod can change a result. A pattern may stand for any of them.
_SEES_RESULTS = re.compile(r"session\.append|tool\.(call|run)|classic\.PostToolUse|.*[*!]")
_SEES_ROWS = re.compile(r"session\.(append|\*)|\*|!")
_PREVIEW_ENDS = "</persisted-output>"
# The client trims what it has cut, so a cut text may be this much shorter than the limit.
_TRIMMED_BYTES = 200
_LARGEST_SCRIPT = 1 << 20

Json = dict[str, Any]


class ModEvent(ClaudeEvent):
    door = "mod"

    def __init__(self, kind: str, payload: Json) -> None:
        super().__init__(kind, payload)
        self.installation, self.client_version = "mod", self._field("version")

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        """With the mods that ours has heard of, wherever they came from."""
        heard = [hook for mod in self.payload["mods"] for hook in user_hooks.of_mod(mod["name"])]
        hooks = [*super().other_hooks(*commands), *harmless.marked(heard)]
        if self.payload.get("has_masker") and not any(hook.phase == AFTER for hook in hooks):
            place = "an unknown place, which has replaced a result,"
            hooks += harmless.marked([OtherHook(AFTER, "PostToolUse", place, "", "seen")])
        return hooks

    def mods_behind(self) -> list[OtherHook]:
        """The mods that get a result after ours, and may have yet to mask something in it."""
        behind = [
            mod["name"]
            for mod in self.payload["mods"]
            if mod["is_behind"] and any(map(_SEES_ROWS.match, mod["events"]))
        ]
        # Those that an `appendPlugins` lists have loaded before ours, which never heard of them.
        found = sources.of(sources.project_for(self.cwd))
        heard = {mod["name"] for mod in self.payload["mods"]}
        is_seated = self.payload.get("tier") == "append"
        for source in found.all:
            listed = source.settings.get("appendPlugins")
            if (source.is_managed or source.scope == "user") and isinstance(listed, list):
                names = [str(each).partition("@")[0] for each in listed]
                if is_seated and "cavefilter" in names:
                    names = names[names.index("cavefilter") :]
                behind += [name for name in names if name not in heard]
        hooks = [user_hooks.mod_behind(name) for name in behind if name != "cavefilter"]
        return harmless.marked(hooks)


class ResultEvent(ModEvent):
    sets_read_text = True

    def __init__(self, payload: Json, files: OutputFiles) -> None:
        super().__init__(agent.AFTER_TOOL, {**payload, "hook_event_name": "PostToolUse"})
        self.thins_numbers = bool(payload.get("thins")) and not is_small_model(self._field("model"))
        self._texts: list[str] = payload["texts"]
        self._failed = bool(payload.get("is_error"))
        self._files = files
        # Where the output stands in each text, among the client's own words.
        self._spans: list[tuple[int, int]] = []

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._files.release(self.call_id)

    def other_hooks(self, *commands: str) -> list[OtherHook]:
        """Every other hook and mod has already had its say."""
        return self.mods_behind()

    def render(self, reply: agent.Reply) -> Json:
        answer: Json = {"message": reply.message}
        if reply.texts is not None:
            # The engine allows for the client's truncation, which has already happened here.
            fitted = self.output.limits
            answer["texts"] = [
                text[:start] + (fitted.as_shown(new, self._failed) if fitted else new) + text[end:]
                for text, new, (start, end) in zip(
                    self._texts, reply.texts, self._spans, strict=True
                )
            ]
        return answer

    def _output(self) -> ToolOutput:
        untouched = ToolOutput(self._texts, failed=self._failed, is_replaceable=False)
        # A call that failed without running was refused, perhaps in the user's own words.
        if not self._texts or (self._failed and not self.payload.get("has_run")):
            return untouched
        text = self._texts[0]
        if self.tool.kind == READ:
            rows = len(line_numbers.numbered_rows(lines := text.split("\n")))
            self._spans = [(0, len("\n".join(lines[:rows])))]
            is_plain = len(self._texts) == 1 and not self._failed
            return tools.recorded(self.tool, text, False) if is_plain else untouched
        if self.tool.kind == SHELL:
            return (len(self._texts) == 1 and self._of_command(text)) or untouched
        self._spans = [framing.output_in(each)[:2] for each in self._texts]
        texts = [each[a:b] for each, (a, b) in zip(self._texts, self._spans, strict=True)]
        return ToolOutput(texts, failed=self._failed)

    def _of_command(self, text: str) -> ToolOutput | None:
        response = self.payload.get("tool_response")
        ran = tools.command_output(response, self.cwd) if isinstance(response, dict) else None
        if ran and not (ran.is_finished and ran.is_replaceable):
            return None
        if ran and ran.saved:
            self._spans = [(0, text.rfind(_PREVIEW_ENDS) + len(_PREVIEW_ENDS))]
            return ran if _PREVIEW_ENDS in text and not self._may_be_masked() else None
        start, end, exit_code = framing.output_in(text)
        self._spans, shown = [(start, end)], text[start:end]
        if not shown:
            return None
        if not self._failed:
            most = max(len(encode(shown)), tools.LIMITS.success_chars)
            return ToolOutput([shown], limits=tools.BashLimits(most))
        in_force = tools.in_force(self.cwd)
        output = ToolOutput([shown], limits=in_force, exit_code=exit_code, failed=True)
        if framing.NOTICE.search(shown) or (
            len(encode(shown)) > in_force.success_chars - _TRIMMED_BYTES
        ):
            # Filters would miscount a fragment, so it is the whole output or no change.
            if self._may_be_masked():
                return None
            output.saved = self._files.copy_of(self.call_id, framing.parts_of_truncated(shown))
            return output if output.saved else None
        return output

    def _may_be_masked(self) -> bool:
        """Whether the part that the client left out may hold what someone would have masked."""
        deaf = {
            user_hooks.mod_behind(mod["name"]).id
            for mod in self.payload["mods"]
            if not any(map(_SEES_RESULTS.match, mod["events"]))
        }
        maskers = [
            hook for hook in super().other_hooks() if hook.stops_replacing and hook.id not in deaf
        ]
        if self._failed and not self.payload.get("has_masker"):
            # No PostToolUse hook gets a failure, so only one that is meant to mask counts.
            return any(_looks_like_a_masker(hook, self.cwd) for hook in maskers)
        return bool(maskers)


def _looks_like_a_masker(hook: OtherHook, cwd: str) -> bool:
    if hook.event == user_hooks.SDK:  # Anthropic's own apps take no callbacks from their users
        return not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("claude-")
    if not hook.label:  # a mod, or a hook that could not be read
        return True
    text = hook.label.replace("${CLAUDE_PLUGIN_ROOT}", hook.folder)
    text = text.replace("$CLAUDE_PLUGIN_ROOT", hook.folder)
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|[^\s"';|&<>])+""", os.path.expandvars(text))
    paths = [os.path.join(cwd, os.path.expanduser(re.sub("[\"']", "", each))) for each in words]
    scripts = [
        read_bytes(path)
        for path in paths
        if os.path.isfile(path) and os.path.getsize(path) < _LARGEST_SCRIPT
    ]
    return any(b"ToolOutput" in each for each in (encode(text), *scripts))
