"""What `init` writes for Claude Code: the hooks, the mod, the slash commands and the crew."""

import json
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path

from cavefilter import assets as prompts
from cavefilter.agents.claude_code import claude_dir, mod
from cavefilter.agents.claude_code.setup import checks, screen
from cavefilter.base import places
from cavefilter.base.files import read_bytes
from cavefilter.base.settings import Values
from cavefilter.model import entry
from cavefilter.model.setup import STAMP, FileEdit, Merge, OwnFile, Scope, Setting, Setup

_SHELL_TOOLS = "Bash|PowerShell"
_AWAITED_TOOLS = "Edit|Write|MultiEdit|NotebookEdit|Skill"
# The shell that a team's entries share. Its comments swallow the CR of a checkout on Windows.
_TEAM_SCRIPT = f"""\
# {STAMP}
# The hooks in settings.json run this file. It starts `cavefilter hook` if this machine has it,
# and otherwise does nothing. Each line ends in a comment, so that CRLF line ends do no harm.
[ "$2" = "${{CLAUDE_PID:-0}}" ] && exec cat >/dev/null # the mod has the event in hand
export {entry.VARIABLE}=team # tells these hooks from a personal install
for program in {" ".join(entry.programs("$1"))}; do # the first that works
    reply=$("$program" hook) && {{ printf %s "$reply"; exit 0; }} # a failure says nothing
done # none worked
cat >/dev/null # unread input would be a broken pipe for the client
"""


def folder(scope: Scope) -> Path:
    """Return where Claude Code looks for the settings, commands and agents of a scope."""
    return Path(claude_dir()).absolute() if scope.kind == "user" else scope.root / ".claude"


def hook_entries(command: Callable[[str, str], str]) -> Values:
    """Return the "hooks" object.

    `command` gives each entry's text. It gets the script to prefer in the launcher's folder, and
    the variable by which a live mod says that it has the event in hand, or "".
    """

    def group(matcher: str = "", script: str = "cavefilter", variable: str = "") -> Values:
        # The shell form: a client that does not know "args" would run us without `hook`.
        text = command(script, variable)
        handlers = [{"type": "command", "command": text, "timeout": entry.TIMEOUT_SECONDS}]
        return {"matcher": matcher, "hooks": handlers} if matcher else {"hooks": handlers}

    only_recorded = group(f"^(?!({_SHELL_TOOLS}|{_AWAITED_TOOLS})$).*", variable=mod.LIVE_VARIABLE)
    only_recorded["hooks"][0]["async"] = True
    return {
        "PreToolUse": [
            group(_SHELL_TOOLS, screen.BEFORE, mod.REWRITES_VARIABLE),
            group(_AWAITED_TOOLS),
            only_recorded,
        ],
        "PostToolUse": [
            group(_SHELL_TOOLS, screen.AFTER, mod.LIVE_VARIABLE),
            group("^(Read|Grep|Glob|mcp__.*)$", variable=mod.LIVE_VARIABLE),
        ],
        "PostToolUseFailure": [group(_SHELL_TOOLS, variable=mod.LIVE_VARIABLE)],
        "SessionStart": [group()],
        # The model is shown a manual compaction's hook commands, and SessionStart follows it.
        "PreCompact": [group("auto")],
        "UserPromptSubmit": [group()],
        "SubagentStart": [group()],
        "SubagentStop": [group()],
    }


def unless_mod_has(variable: str) -> str:
    """Return the `sh` text that ends a hook at once if the mod has the event in hand."""
    return f'[ "${variable}" = "${{CLAUDE_PID:-0}}" ] && exec cat >/dev/null; ' if variable else ""


def personal_entry(script: str, variable: str) -> str:
    """It is the same for every machine, so that the client runs copies of it once."""
    sh = unless_mod_has(variable) + entry.in_sh(entry.programs(script))
    return entry.for_both(sh, entry.in_powershell(entry.POWERSHELL_COMMANDS))


def team_entry(script: str, variable: str) -> str:
    """It is short, as a team has to review it. Copilot runs it too, in PowerShell on Windows."""
    arguments = f'{script} "${variable}"' if variable else script
    sh = f'sh "$CLAUDE_PROJECT_DIR/{checks.TEAM_SCRIPT}" {arguments} 2>/dev/null'
    return entry.for_both(sh, "try { cavefilter hook } catch {}")


def _edits(scope: Scope) -> list[FileEdit]:
    base, is_shared = folder(scope), scope.kind == "shared"
    mod_files = [] if _has_foreign_mod_folder(scope) else _mod(scope)
    # Seated last, the mod sees a result only after the user's own mods have masked it.
    seat = [Setting(("appendPlugins",), checks.MOD_ID, is_member=True)]
    return [
        Merge(
            base / ("settings.local.json" if scope.kind == "project" else "settings.json"),
            hooks=hook_entries(team_entry if is_shared else personal_entry),
            settings=seat if mod_files and scope.kind == "user" else [],
        ),
        *[OwnFile(scope.root / checks.TEAM_SCRIPT, _TEAM_SCRIPT, is_vital=True)] * is_shared,
        *mod_files,
        *_slash_commands(base, "cavefilter" if is_shared else places.marker_command()),
        *(OwnFile(path, None) for path in crew_paths(base)),
    ]


def _mod(scope: Scope) -> list[OwnFile]:
    base = folder(scope) / checks.MOD_FOLDER
    manifest = {
        "name": "cavefilter",
        # Not our own version: teammates with different releases share these files.
        "version": f"{mod.PROTOCOL}.0.0",
        "description": f"Compacts tool results. {STAMP}",
        "author": {"name": "cavefilter"},
        "types": "./hooks/state.d.ts",
    }
    modules = {"description": STAMP, "modules": ["./register.js"]}
    texts = {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        "hooks/hooks.json": json.dumps(modules, indent=2) + "\n",
    }
    for name in ("register.js", "state.d.ts"):
        source = resources.files(mod).joinpath(name).read_text("utf-8")
        texts[f"hooks/{name}"] = f"// {STAMP}\n{source}"
    made_by_client = (".claude-plugin/types", "tsconfig.json")
    rules = f"# {STAMP}\n" + "".join(f"/{name}\n" for name in made_by_client)
    leftovers = [base / name for name in made_by_client]
    if scope.kind == "user":
        leftovers.append(folder(scope) / "plugins/data/cavefilter-skills-dir")
    return [
        OwnFile(base / ".gitignore", rules, leftovers=leftovers),
        *(OwnFile(base / name, text, is_vital=True) for name, text in texts.items()),
    ]


def _has_foreign_mod_folder(scope: Scope) -> bool:
    """Whether the mod's folder is taken by something of the user's, such as a skill."""
    base = folder(scope) / checks.MOD_FOLDER
    is_ours = any(STAMP.encode() in read_bytes(str(file.path)) for file in _mod(scope))
    return not is_ours and (base.is_file() or any(path.is_file() for path in base.rglob("*")))


def _slash_commands(base: Path, cavefilter: str) -> list[OwnFile]:
    """`cavefilter` is the shell text that starts it."""
    texts = {n: prompts.text(f"commands/{n}.md", cavefilter=cavefilter) for n in prompts.COMMANDS}
    return [_prompt(base / f"commands/cavefilter-{name}.md", text) for name, text in texts.items()]


def agent_path(base: Path, role: str) -> Path:
    return base / f"agents/cavefilter-{role}.md"


def crew_paths(base: Path) -> list[Path]:
    agents = [agent_path(base, role) for role in prompts.ROLES]
    return [*agents, base / "skills/cavefilter-crew/SKILL.md"]


def crew(base: Path, models: Mapping[str, str]) -> list[OwnFile]:
    texts = [
        prompts.text(f"agents/{role}.md", name=f"cavefilter-{role}", model=models[role])
        for role in prompts.ROLES
    ]
    texts.append(prompts.text("skills/crew.md", name="cavefilter-crew", prefix="cavefilter-"))
    return list(map(_prompt, crew_paths(base), texts))


def _prompt(path: Path, text: str) -> OwnFile:
    return OwnFile(path, text.replace("---\n", f"---\n# {STAMP}\n", 1))


def _to_do(scope: Scope) -> Iterator[str]:
    if _has_foreign_mod_folder(scope):
        taken = folder(scope) / checks.MOD_FOLDER
        yield (
            f"The mod is not installed, because {taken} holds files that cavefilter did not write."
            " Move them, and run `init` again."
        )
    elif scope.kind != "user":
        yield "Claude Code loads a project's mod only once you have trusted the folder there."
    if scope.kind == "shared":
        yield "Claude Code reads these settings only when it is started in the project's root."


SETUP = Setup(
    title="Claude Code",
    program="claude",
    tested_version="2.1.358",
    folder=lambda: Path(claude_dir()).absolute(),
    edits=_edits,
    round_trip=checks.round_trip,
    to_do=_to_do,
    checks=checks.of_settings,
    way_in=checks.way_in,
    other_sources=checks.other_sources,
    variables=checks.variables,
)
