"""What Claude Code puts in every request, as its transcripts show it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from cavefilter.agents.claude_code.prompt_savings import DEFERRED_TOOLS, READ_SENTENCE
from cavefilter.agents.jsonl import Json, string
from cavefilter.model.transcript import Fixture, FixtureKind, Used

_LISTINGS: dict[str, FixtureKind] = {
    "skill_listing": "skill",
    "mcp_instructions_delta": "mcp",
    "deferred_tools_delta": "tool",
    "agent_listing_delta": "agent",
}


def fixtures(attachment: Json) -> list[Fixture]:
    found = list(_named(attachment))
    kind, text = attachment.get("type"), attachment.get("content")
    if not found and kind in _LISTINGS and isinstance(text, str):
        return [Fixture(_LISTINGS[kind], "", text)]
    return found


def shows_our_mod(found: list[Fixture]) -> bool:
    """Whether these have the mod's sentence on line numbers, or the tools that it defers."""
    return any(
        each.name in DEFERRED_TOOLS if each.is_deferred else READ_SENTENCE in each.text
        for each in found
        if each.kind == "tool"
    )


def _named(attachment: Json) -> Iterator[Fixture]:
    def pairs(names: str, texts: str) -> Iterator[tuple[str, str]]:
        both = zip(attachment.get(names) or (), attachment.get(texts) or (), strict=False)
        return ((string(name), string(text)) for name, text in both)

    match attachment.get("type"):
        case "instructions":
            for file in attachment["files"]:
                yield Fixture("memory", string(file["path"]), string(file["content"]))
        case "prompt_snapshot":
            yield Fixture("system", "", "\n".join(attachment["systemPrompt"]), built_in=True)
            for tool in attachment.get("tools") or ():
                if not (schema := tool.get("schema") or tool).get("defer_loading"):
                    yield _tool(string(tool["name"]), json.dumps(schema, ensure_ascii=False))
        case "deferred_tools_delta":
            for name, line in pairs("addedNames", "addedLines"):
                yield _tool(name, line)._replace(is_deferred=True)
        case "mcp_instructions_delta":
            for name, block in pairs("addedNames", "addedBlocks"):
                yield Fixture("mcp", server_name(name), block)
        case "agent_listing_delta":
            built_in = attachment.get("builtInTypes") or ()
            for name, line in pairs("addedTypes", "addedLines"):
                yield Fixture("agent", name, line, built_in=name in built_in)
        case "skill_listing" if string(attachment["content"]).startswith("- "):
            for entry in attachment["content"][2:].split("\n- "):
                name = entry.partition(": ")[0].strip()[:100]
                # No setting hides a plugin's skill, and hiding this one moves its text to a tool.
                is_kept = ":" in name or name == "workflow-authoring"
                yield Fixture("skill", name, entry, built_in=is_kept)


def _tool(name: str, text: str) -> Fixture:
    server = _server_of(name)
    return Fixture("mcp", server, text, name) if server else Fixture("tool", name, text, "", True)


def _server_of(tool: str) -> str:
    return tool.split("__")[1] if tool.startswith("mcp__") else ""


def server_name(name: str) -> str:
    """As it stands in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def used_by(tool: str, given: Json) -> list[Used]:
    if server := _server_of(tool):
        return [Used("mcp", server)]
    if tool in ("ReadMcpResourceTool", "ListMcpResourcesTool"):
        return [Used("mcp", server_name(str(given.get("server", ""))))]
    if tool == "Skill":
        return [Used("skill", str(given.get("skill", "")).removeprefix("/"))]
    if tool in ("Agent", "Task"):
        return [Used("agent", str(given.get("subagent_type") or "general-purpose"))]
    return []
