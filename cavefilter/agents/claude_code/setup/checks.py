"""What `doctor` checks for Claude Code: its settings, the live way in, and a round trip."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from cavefilter.agents import hook_table, trial
from cavefilter.agents.claude_code import claude_dir, user_hooks
from cavefilter.agents.claude_code.permissions.sources import Source, Sources
from cavefilter.agents.claude_code.protocol import FIRST_TO_REPLACE
from cavefilter.agents.claude_code.user_hooks import matches_tool
from cavefilter.base import places, settings
from cavefilter.base.settings import SettingsError, Values
from cavefilter.model.setup import Check, TrialFailed
from cavefilter.store import harmless, last_run

# Where the mod is in a Claude Code folder, and the client's name for it.
MOD_FOLDER, MOD_ID = "skills/cavefilter", "cavefilter@skills-dir"
TEAM_SCRIPT = ".claude/cavefilter.sh"
_FIRST_WITH_MOD = (2, 1, 340)
_NOT_LOADED = (
    "the mod did not load in the last conversation (a project's loads only in a trusted folder)"
)
_RIVALS = re.compile(
    r"(?<![a-z0-9])(rtk|headroom|tokf|squeez|lean-ctx|context-mode|caveman|snip)(?![a-z0-9])"
)
_FILE_NAMES = [f"module_{number}.py" for number in range(8)]


def _read_in(folder: Path) -> list[Source]:
    """Return the settings of a client that is started in `folder`. Later ones override."""
    found = Sources(str(folder))
    return [source for source in found.all if found.is_loaded(source)]


def _sources(root: Path) -> list[Source]:
    """The client may be started in the project's root or in the current folder."""
    both = {source.name: source for source in (*_read_in(root), *_read_in(Path.cwd()))}
    return sorted(both.values(), key=lambda source: source.is_managed)


def _plugins(sources: list[Source]) -> dict[str, object]:
    return {name: on for each in sources for name, on in each.table("enabledPlugins").items()}


def _has_plugin(sources: list[Source]) -> bool:
    ours = (name for name, on in _plugins(sources).items() if on and name != MOD_ID)
    return any(name.partition("@")[0] == "cavefilter" for name in ours)


def _has_hooks(sources: list[Source]) -> bool:
    return _has_plugin(sources) or any(hook_table.own_handlers(each.settings) for each in sources)


def other_sources(root: Path) -> Iterator[str]:
    sources = _sources(root)
    if _has_plugin(sources):
        yield "The cavefilter plugin is enabled; `claude plugin uninstall cavefilter` removes it."
    for source in sources:
        is_from_init = source.scope == "user" or Path(source.name).parent == root / ".claude"
        if not is_from_init and hook_table.own_handlers(source.settings):
            yield f"Claude Code gets the hooks from {source.name} here."


def variables(root: Path) -> list[tuple[str, Values]]:
    return [(source.name, source.table("env")) for source in _sources(root)]


def of_settings(root: Path) -> Iterator[Check]:
    sources = _sources(root)
    for folder in (root, Path.cwd()):
        for place in Sources(str(folder)).unreadable:
            yield Check("fail", _why_unreadable(str(place)))
    if _has_hooks(sources) and not _has_hooks(_read_in(Path.cwd())):
        cause = "Started in this folder, Claude Code does not read the project's hooks"
        yield Check("note", f"{cause}. Start it in {root}, or run `cavefilter init`.")
    yield from _rivals(sources)


def _why_unreadable(place: str) -> str:
    try:
        if place.endswith(".json"):
            settings.read(Path(place))
    except SettingsError as error:
        return str(error)
    return f"The settings in {place} cannot be read, so they may hold hooks or turn ours off."


def _turned_on_in(sources: list[Source], key: str) -> str:
    """Return the name of the source that decides a switch, if it turns the switch on."""
    deciding = [source for source in sources if key in source.settings][-1:]
    return next((source.name for source in deciding if source.settings[key] is True), "")


def _rivals(sources: list[Source]) -> Iterator[Check]:
    """Name the other output compactors among the plugins and the hooks for Bash."""
    for name, is_on in _plugins(sources).items():
        if is_on and _RIVALS.fullmatch(name.partition("@")[0].lower()):
            yield Check("note", f"The plugin {name} also cuts tokens.")
    for source in sources:
        for event, matcher, handler in hook_table.handlers(source.settings):
            words = [] if hook_table.is_ours(handler) else hook_table.words_of(handler)
            # Only the end of a path counts: a user or a project may be called anything.
            rival = _RIVALS.search(" ".join("/".join(w.lower().split("/")[-2:]) for w in words))
            if rival and event in ("PreToolUse", "PostToolUse") and matches_tool(matcher, "Bash"):
                hook = f"{event} hook in {source.name} (`{' '.join(words)}`)"
                cost = "cavefilter cannot give back what that cuts"
                yield Check("note", f"{rival[1]} has a {hook}. {cost}: keep one of them.")


def _is_older(version: str, than: tuple[int, ...]) -> bool:
    """An unknown version is not."""
    return () < tuple(map(int, re.findall(r"\d+", version))) < than


def _why_no_way_in(sources: list[Source], version: str) -> str:
    """Return what stops the mod and the fallback alike, or ""."""
    managed = [source for source in sources if source.is_managed]
    if name := _turned_on_in(sources, "disableAllHooks"):
        return f"disableAllHooks in {name} turns off every hook, and the mod."
    if (name := _turned_on_in(managed, "allowManagedHooksOnly")) and not _has_hooks(managed):
        return f"allowManagedHooksOnly in {name} turns off your hooks, and the mod."
    if _is_older(version, FIRST_TO_REPLACE):
        cause = f"Claude Code {version} ignores a hook's replacement of a result"
        return f"{cause}, so only rewritten commands are compacted. Update it."
    return ""


def _why_no_mod(sources: list[Source], version: str, root: Path) -> str:
    """Return what keeps the mod from loading here, as far as files and the version tell."""
    managed = [source for source in sources if source.is_managed]
    if _is_older(version, _FIRST_WITH_MOD):
        return f"the mod needs Claude Code {'.'.join(map(str, _FIRST_WITH_MOD))}"
    if name := _turned_on_in(managed, "allowManagedModsOnly"):
        return f"allowManagedModsOnly in {name} turns off the mod"
    if _has_plugin(sources):
        return ""
    folders = (Path(claude_dir()), root / ".claude", Path.cwd() / ".claude")
    if not any((folder / MOD_FOLDER / "hooks/register.js").exists() for folder in folders):
        return "the mod is not installed"
    if _plugins(sources).get(MOD_ID) is False:
        return f"enabledPlugins turns off {MOD_ID}"
    for source in managed:
        if source.settings.get("strictKnownMarketplaces") == []:
            return f"strictKnownMarketplaces in {source.name} turns off the mod"
    return ""


def way_in(root: Path, seen_version: str, live: str) -> Iterator[Check]:
    """Say whether the mod or the fallback compacts results. `live` is the last that really did."""
    sources, version = _sources(root), trial.client_version("claude") or seen_version
    if cause := _why_no_way_in(sources, version):
        yield Check("fail", cause)
    elif (cause := _why_no_mod(sources, version, root)) or live == last_run.HOOK:
        cause = cause or _NOT_LOADED
        state = "is live" if live == last_run.HOOK else "will be the way in"
        limit = "It cannot compact failed commands"
        yield Check("note", f"The PostToolUse fallback {state}, as {cause}. {limit}.")
        yield from _hooks_that_stop_the_fallback()
    elif live:
        yield Check("ok", "The mod is live, so failed commands are compacted too.")


def _hooks_that_stop_the_fallback() -> Iterator[Check]:
    for hook in harmless.marked(user_hooks.in_the_way()):
        if hook.stops_replacing:
            stops_all = matches_tool(hook.matcher, "Bash") and hook.condition in ("", "Bash")
            yield Check("fail" if stops_all else "note", hook.advice(places.marker_command()))


def round_trip(path: Path) -> Iterator[str]:
    """Play Claude Code's part against the hooks in the file `path`, and against the mod's child."""
    values = settings.read(path).values
    before, after = (
        hook_table.installed_command(values, event, "Bash")
        for event in ("PreToolUse", "PostToolUse")
    )
    with trial.started("claude", "AI_AGENT", prefers_git_bash=True) as run:
        run.environment["CLAUDE_CONFIG_DIR"] = str(run.scratch / "claude")
        run.environment["CLAUDE_PROJECT_DIR"] = str(run.project)
        if (script := path.parents[1] / TEAM_SCRIPT).is_file():
            (run.project / TEAM_SCRIPT).parent.mkdir()
            shutil.copy(script, run.project / TEAM_SCRIPT)
        if os.name != "nt":
            yield _rewrite_and_run(run, before)
        response = {"stdout": trial.HITS, "stderr": "", "interrupted": False, "isImage": False}
        payload = run.after_search("PostToolUse", "Bash", response)
        shown = run.ask(after, payload, "hookSpecificOutput", "updatedToolOutput", "stdout")
        yield run.recall(shown)
        if '"protocol"' not in run.cavefilter("--serve-mod", stdin='{"op":"hello"}\n'):
            raise TrialFailed("the Python process that the mod starts does not answer")
        yield "the Python process that the mod starts answers"


def _rewrite_and_run(run: trial.Trial, hook: str) -> str:
    command = "ls -la"
    for name in _FILE_NAMES:
        (run.project / name).touch()
    if shutil.which("git"):
        run.shell("git init -q")
        command = "git status"
    payload = run.event("PreToolUse", "Bash", command)
    rewritten = run.ask(hook, payload, "hookSpecificOutput", "updatedInput", "command")
    if not rewritten:
        hint = f"Try: cavefilter rewrite '{command}'"
        raise TrialFailed(f"the hook did not rewrite `{command}`. {hint}")
    raw, compact = run.shell(command), run.shell(rewritten)
    if len(compact) >= len(raw) or not all(name in compact for name in _FILE_NAMES):
        raise TrialFailed(f"`{rewritten}` did not print a compact form: {compact[:200]!r}")
    sizes = f"from {len(raw)} to {len(compact)} characters"
    return f"`{command}` is rewritten, runs, and shrinks {sizes}"
