"""A project for comparing the real client's verdicts with and without cavefilter."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

from tests.support import client, product

# Stand-ins, since only their name and status matter. Each says whether the wrapper started it.
_PROGRAMS = ("pytest", "make", "npm", "uv", "go", "cargo", "mypy", "ruff", "tree", "rg")
_STAND_IN = '#!/bin/sh\necho "ran ${0##*/} $*"\ncase "$*" in *fail*) exit 1;; esac\n'
_RESET = "back to the project"


@dataclass(frozen=True)
class Outcome:
    verdict: str
    is_error: bool
    text: str
    ran_as: str | None  # the command that reached the Post hooks

    @property
    def is_wrapped(self):
        return "CAVEFILTER_CALL=" in (self.ran_as or "")


class World:
    """A repository, a folder outside it, stand-in programs and a home."""

    def __init__(self, root):
        self.root = root.resolve()
        self.project, self.home = self.root / "project", self.root / "home"
        self.write("outside/secret.txt", "secret\n")
        for name in ("a.txt", ".env", "sub/b.txt", "private/key.txt", "shaped/HEAD"):
            self.write(f"project/{name}", "ref: refs/heads/main\n")
        for name in ("objects", "refs"):
            self.write(f"project/shaped/{name}/keep", "")
        (self.project / "link").symlink_to("../outside")
        for name in _PROGRAMS:
            self.write(f"bin/{name}", _STAND_IN).chmod(0o755)
        product.git(self.project, "init", "-q", "-b", "main")
        product.git(self.project, "add", ".")
        product.git(self.project, "commit", "-qm", "First")
        self.write("project/a.txt", "changed\n")
        self.write("home/.claude/settings.json", {})

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def trust(self, folder):
        entry = {str(folder): {"hasTrustDialogAccepted": True}}
        self.write("home/.claude.json", {"projects": entry})

    def install(self):
        """`cavefilter init`, and beside it a hook that logs what really ran."""
        self.cavefilter("init")
        path = self.home / ".claude" / "settings.json"
        settings = json.loads(path.read_text())
        others = set(self.hooks_in_the_way())
        log = {"type": "command", "command": f"{{ cat; echo; }} >> '{self.root}/ran.jsonl'"}
        for event in ("PostToolUse", "PostToolUseFailure"):
            settings["hooks"][event].append({"matcher": "Bash", "hooks": [log]})
        path.write_text(json.dumps(settings))
        self.cavefilter("harmless", *set(self.hooks_in_the_way()) - others)

    def remove_mod(self):
        """As on a client, or under a policy, where mods do not load."""
        shutil.rmtree(self.home / ".claude/skills/cavefilter")

    def cavefilter(self, *arguments):
        done = product.run(*arguments, cwd=self.project, env={"HOME": str(self.home)})
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def hooks_in_the_way(self):
        return re.findall(r"(?m)^(\w+)  in the way", self.cavefilter("harmless"))

    def run(self, commands, *, mode="default", args=(), first=(), cwd="project", env=None):
        """The outcome of each command, in one session. `{project}` stands for the project."""
        calls = [client.bash(text.replace("{project}", str(self.project))) for text in commands]
        script = list(first)
        for call in calls:
            script.append(call)
            if "cd " in call.input["command"]:
                script.append(client.bash(f"cd {self.root / cwd}", description=_RESET))
        environment = {"PATH": f"{self.root}/bin:{os.defpath}", **(env or {})}
        run = client.drive(
            self.root / cwd,
            script,
            permission_mode=mode,
            args=args,
            home=self.home,
            env=environment,
            timeout=600,
        )
        results = [result for result in run.results if any(result.call is each for each in calls)]
        assert all(result.text is not None for result in results), run.stderr
        ran = self._commands_run()
        return {
            command: Outcome(each.permission, each.is_error, each.text, ran.get(each.tool_use_id))
            for command, each in zip(commands, results, strict=True)
        }

    def _commands_run(self):
        log = self.root / "ran.jsonl"
        lines = log.read_text().split("\n") if log.exists() else []
        events = map(json.loads, filter(None, lines))
        return {event["tool_use_id"]: event["tool_input"]["command"] for event in events}


def compare(root, commands, prepare=lambda world: None, has_mod=True, **options):
    """Assert that no verdict or `is_error` differs, and return the outcomes with cavefilter.

    A command that starts with our prefix is compared with the same command without it.
    """
    bare, ours = World(root / "without"), World(root / "with")
    for world in (bare, ours):
        prepare(world)
    ours.install()
    if not has_mod:
        ours.remove_mod()
    plain = {command: command.replace("cavefilter ", "") for command in commands}
    with as_ordinary_user(root), ThreadPoolExecutor() as pool:
        pending = pool.submit(bare.run, list(dict.fromkeys(plain.values())), **options)
        actual, expected = ours.run(commands, **options), pending.result()
    differences = [
        f"{command!r}: {actual[command]}, but without cavefilter {expected[text]}"
        for command, text in plain.items()
        if (actual[command].verdict, actual[command].is_error)
        != (expected[text].verdict, expected[text].is_error)
    ]
    assert not differences, "\n".join(differences)
    return actual


def wrapped(outcomes):
    return {command for command, outcome in outcomes.items() if outcome.is_wrapped}


@contextmanager
def as_ordinary_user(folder):
    """The client refuses bypassPermissions as root, so root starts it in a user namespace."""
    if os.getuid() != 0:
        yield
        return
    assert shutil.which("unshare"), "run these tests as an ordinary user, or install unshare"
    starter = folder / "claude"
    starter.write_text(
        f"#!/bin/sh\nexec unshare -U --map-user=1000 '{client.client_path()}' \"$@\"\n"
    )
    starter.chmod(0o755)
    with mock.patch.object(client, "client_path", lambda: starter):
        yield
