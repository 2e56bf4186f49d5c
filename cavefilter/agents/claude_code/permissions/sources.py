"""The settings and launch flags of a conversation, in the client's order of precedence."""

from __future__ import annotations

import os

from cavefilter.agents import process
from cavefilter.agents.claude_code import claude_dir
from cavefilter.agents.claude_code.permissions import rules, settings_files
from cavefilter.agents.claude_code.permissions.settings_files import UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from cavefilter.base.fastjson import Json

SERVER = "server"
_KNOWN_PERMISSION_KEYS = frozenset(
    {"additionalDirectories", "allow", "ask", "defaultMode", "deny"}
    | {"disableAutoMode", "disableBypassPermissionsMode"}
)
_FLAGS_THAT_CONFINE = ("--restricted", "--worktree")
_FLAG_SPELLINGS = {
    "--allowed-tools": "--allowedTools",
    "--disallowed-tools": "--disallowedTools",
    "-w": "--worktree",
}
_TAKES_MANY = ("--add-dir", "--allowedTools", "--disallowedTools", "--tools")
# The next argument is a value even if it looks like a flag.
_TAKES_TEXT = ("--append-system-prompt", "--system-prompt", "--name", "-n")


class Source:
    """`scope` is user, project, local, a flag's name, or one of the managed tiers."""

    __slots__ = ("name", "scope", "settings")

    def __init__(self, scope: str, name: str, settings: Json) -> None:
        self.scope = scope
        self.name = name
        self.settings = settings

    @property
    def is_managed(self) -> bool:
        return self.scope in (SERVER, "managed")

    def table(self, key: str) -> Json:
        value = self.settings.get(key)
        return value if isinstance(value, dict) else {}


class Sources:
    """`all` has those that the client leaves out too. Later ones override earlier ones."""

    def __init__(self, project: str, flags: dict[str, list[str]] | None = None) -> None:
        """`flags` are those of a client that is yet to start."""
        self.project = project
        flags = launch_flags() if flags is None else flags
        self.flags = flags or {}
        self.are_flags_known = flags is not None
        self.all: list[Source] = []
        self.unreadable: list[UnreadableError] = []
        for path, scope in self._files().items():
            self._add(scope, path, settings_files.read)
        for flag in ("--settings", "--managed-settings"):
            for value in self.flags.get(flag, [])[-1:]:
                if value.lstrip().startswith("{"):
                    self._add(flag, flag, lambda name, text=value: settings_files.parse(text, name))
                else:
                    self._add(flag, os.path.join(project, value), settings_files.read_named)
        try:
            for place in settings_files.managed_places():
                self._add("managed", place, settings_files.read)
        except UnreadableError as error:
            self.unreadable.append(error)
        self._add(SERVER, settings_files.server_path(), settings_files.read)

    def is_loaded(self, source: Source) -> bool:
        if source.scope == SERVER:
            return settings_files.reaches_server()
        lists = self.flags.get("--setting-sources")
        if lists is None or source.scope not in ("user", "project", "local"):
            return True
        return bool(lists) and source.scope in (name.strip() for name in lists[-1].split(","))

    def values_of(self, key: str) -> list[Any]:
        """What each loaded source says, with the one that decides last."""
        return [s.settings[key] for s in self.all if key in s.settings and self.is_loaded(s)]

    def rules(self, *kinds: str) -> list[str]:
        """The "deny" or "ask" rules, also of files that the client leaves out."""
        found = rules.split_list(",".join(self.flags.get("--disallowedTools", ())))
        for listed in (each.table("permissions").get(kind) for each in self.all for kind in kinds):
            found += map(str, listed) if isinstance(listed, list) else ()
        return found

    def offers_recall(self, shell: str) -> bool:
        """False if flags or deny rules take that tool away, or keep it from running `recall`."""
        offered = rules.split_list(",".join(self.flags.get("--tools", ["default"])))
        return (shell in offered or "default" in offered) and not any(
            rules.restricts(rule, "cavefilter recall ID", shell) for rule in self.rules("deny")
        )

    def confinement(self) -> str:
        """What may limit commands in a way that a prefix would get around, or ""."""
        if self.unreadable:
            return f"the settings in {self.unreadable[0]} cannot be read"
        if not self.are_flags_known:
            return "the client's launch flags cannot be read"
        for flag in _FLAGS_THAT_CONFINE:
            if flag in self.flags:
                return f"the client was started with {flag}"
        if os.environ.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "") not in ("", "0", "false"):
            return "the client isolates the commands it runs"
        for source in self.all:
            if source.table("sandbox").get("enabled"):
                return "the sandbox is on"
            for key, value in source.table("permissions").items():
                if value and key not in _KNOWN_PERMISSION_KEYS:
                    return f"the setting permissions.{key} may add prompts"
        return ""

    def _files(self) -> dict[str, str]:
        files = {os.path.join(claude_dir(), "settings.json"): "user"}
        files.setdefault(os.path.join(self.project, ".claude", "settings.json"), "project")
        for folder in (self.project, settings_files.repository_of(self.project)):
            # The client does not look in the root of a repository that is the home folder.
            if folder == self.project or folder != os.path.expanduser("~"):
                files[os.path.join(folder, ".claude", "settings.local.json")] = "local"
        return files

    def _add(self, scope: str, name: str, read: Callable[..., Json]) -> None:
        try:
            if settings := read(name):
                self.all.append(Source(scope, name, settings))
            if settings.get("policyHelper") or settings.get("policyHelpers"):
                raise UnreadableError(f"the policy helper of {name}")
        except UnreadableError as error:
            self.unreadable.append(error)


_current: Sources | None = None


def of(project: str) -> Sources:
    """The sources as `read_once` found them, or else as they are now."""
    return _current if _current and _current.project == project else Sources(project)


def read_once(project: str) -> Sources:
    """One event asks several questions of the same files."""
    global _current
    _current = Sources(project)
    return _current


def forget() -> None:
    global _current
    _current = None


def project_for(cwd: str) -> str:
    """The folder that the client was started in, or outside a hook `cwd`."""
    return os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or cwd)


def value_of(key: str, cwd: str) -> Any:
    """The value in force of a top-level key, or None. The caller checks its type."""
    values = of(project_for(cwd)).values_of(key)
    return values[-1] if values else None


def client_pid() -> int | None:
    """None when no client has started us, as for `cavefilter rewrite` in a terminal."""
    text = os.environ.get("CLAUDE_PID", "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def launch_flags() -> dict[str, list[str]] | None:
    """Each flag's values. None if there is a client, but its arguments cannot be read."""
    pid = client_pid()
    if pid is None:
        return {}
    argv = process.describe(pid)[1]
    return parse_flags(argv[1:]) if argv else None


def parse_flags(arguments: list[str]) -> dict[str, list[str]]:
    """`["--add-dir", "a", "b", "-w"]` gives `{"--add-dir": ["a", "b"], "--worktree": []}`."""
    found: dict[str, list[str]] = {}
    open_flag = ""
    for argument in arguments:
        if open_flag in _TAKES_TEXT or not argument.startswith("-"):
            if open_flag:
                found[open_flag].append(argument)
            open_flag = open_flag if open_flag in _TAKES_MANY else ""
        elif argument == "--":
            break
        else:
            name, equals, value = argument.partition("=")
            name = _FLAG_SPELLINGS.get(name, name)
            found.setdefault(name, []).extend([value] if equals else [])
            open_flag = "" if equals else name
    return found
