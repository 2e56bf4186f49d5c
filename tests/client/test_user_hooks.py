"""The user's own hooks have the same effect with cavefilter as without it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import client, product
from tests.support.parity import World, as_ordinary_user

SECRET = "hunter2-secret"
ROWS = json.dumps([{"id": n, "state": "ok", "password": SECRET} for n in range(150)], indent=2)
# Each answers at once, so that cavefilter would be the last to finish, and would win.
SCRIPTS = {
    "change": """grep -q '"command":"git status' && echo '{"hookSpecificOutput":
        {"hookEventName":"PreToolUse","updatedInput":{"command":"echo theirs"}}}'""",
    "deny": """grep -q '"command":"git push' && { echo no pushing >&2; exit 2; }""",
    "log": """grep -q '"command":"git status' && echo seen >> "$HOME/log\"""",
    "mask": """grep -q hunter2 && echo '{"hookSpecificOutput":{"hookEventName":"PostToolUse",
        "updatedToolOutput":{"stdout":"masked","stderr":"","interrupted":false}}}'""",
}
# Where a skill or an agent lies, and the flags that make the client load it.
FRONT_MATTER = {
    "skill": ("home/.claude/skills/careful/SKILL.md", []),
    "nested skill": ("project/sub/.claude/skills/careful/SKILL.md", []),
    "added skill": ("more/.claude/skills/careful/SKILL.md", ["--add-dir", "../outside", "../more"]),
    "plugin skill": ("theirs/SKILL.md", ["--plugin-dir", "../theirs"]),
    "agent": ("home/.claude/agents/careful.md", []),
    "leading agent": ("home/.claude/agents/careful.md", ["--agent", "careful"]),
}


class Pushing(World):
    def __init__(self, root):
        super().__init__(root)
        product.git(self.root, "init", "-q", "--bare", "remote")
        product.git(self.project, "remote", "add", "origin", "../remote")
        product.git(self.project, "config", "push.default", "current")
        self.write("bin/kubectl", f"#!/bin/sh\ncat '{self.write('rows', ROWS)}'\n").chmod(0o755)
        self.trust(self.project)
        self.args = ["--allowedTools", "Bash(git push:*)", "Bash(kubectl:*)", "Skill"]
        self.env = {}

    def hooks(self, event, script, matcher="Bash", **fields):
        path = self.write(f"{script}.sh", f"{SCRIPTS[script]}\nexit 0\n")
        handler = {"type": "command", "command": f"sh '{path}'", **fields}
        return {"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}}

    def install(self, has_mod):
        self.cavefilter("init")
        if not has_mod:
            self.remove_mod()

    def drive(self, calls, mode="default", **options):
        env = {"PATH": f"{self.root}/bin:/usr/bin:/bin:{product.CAVEFILTER.rpartition('/')[0]}"}
        env |= self.env
        options |= {"home": self.home, "args": self.args, "env": env, "permission_mode": mode}
        return client.drive(self.project, calls, **options)

    @property
    def is_pushed(self):
        return bool(product.git(self.root / "remote", "for-each-ref"))


def both(root, prepare, calls, has_mod, **options):
    """The world and its run, first without cavefilter and then with it."""
    worlds = [Pushing(root / "without"), Pushing(root / "with")]
    for world in worlds:
        prepare(world)
    worlds[1].install(has_mod)
    with as_ordinary_user(root), ThreadPoolExecutor() as pool:
        return list(zip(worlds, pool.map(lambda w: w.drive(calls, **options), worlds), strict=True))


def notices(run):
    told = [json.dumps(event) for event in run.events if event.get("subtype") == "informational"]
    return [text for text in told if "cavefilter: " in text]


def declare(world, source, settings):
    files = {"user": "home/.claude/settings.json", "project": "project/.claude/settings.json"}
    if source in ("user", "project", "local"):
        world.write(files.get(source, "project/.claude/settings.local.json"), settings)
    elif source == "flag":
        world.args += ["--settings", json.dumps(settings)]
    elif source == "plugin folder":
        world.write("theirs/.claude-plugin/plugin.json", {"name": "theirs", **settings})
        world.args += ["--plugin-dir", "../theirs"]
    elif source in ("installed plugin", "added plugin"):
        listing = {"name": "theirs", "source": "./theirs"}
        market = {"name": "market", "owner": {"name": "dev"}, "plugins": [listing]}
        world.write("market/.claude-plugin/marketplace.json", market)
        world.write("market/theirs/.claude-plugin/plugin.json", {"name": "theirs"})
        env = {"HOME": str(world.home), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        for step in (["marketplace", "add", world.root / "market"], ["install", "theirs@market"]):
            subprocess.run([client.client_path(), "plugin", *step], env=env, check=True)
        world.write("market/theirs/hooks/hooks.json", settings)
        if source == "added plugin":
            (world.root / "more/.claude").mkdir(parents=True)
            (world.home / ".claude/settings.json").rename(world.root / "more/.claude/settings.json")
            world.args += ["--add-dir", "../more"]
    elif source == "plugin variable":
        world.write("theirs/.claude-plugin/plugin.json", {"name": "theirs", **settings})
        world.env["CLAUDE_CODE_PLUGIN_DIRS"] = f"{world.root}/outside:{world.root}/theirs"
    elif source == "flag agent":
        agents = {"careful": {"description": "d", "prompt": "Take care.", **settings}}
        world.args += ["--agents", json.dumps(agents)]
    else:
        path, args = FRONT_MATTER[source]
        world.args += args
        if source == "plugin skill":
            world.write("theirs/.claude-plugin/plugin.json", {"name": "theirs"})
        if source == "nested skill":  # `claude -p` alone refuses one that has hooks
            world.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-desktop"
        ((event, [group]),) = settings["hooks"].items()
        text = f"""---
name: careful
description: Pushes nothing
hooks:
  {event}:
    - matcher: "Bash"
      hooks:
        - type: command
          command: {group["hooks"][0]["command"]}
---
Take care.
"""
        world.write(path, text)


@pytest.mark.parametrize(
    ("source", "has_mod"),
    [
        *((each, False) for each in ("user", "project", "local", "flag", "flag agent")),
        *((each, False) for each in ("plugin folder", "plugin variable", *FRONT_MATTER)),
        *((each, False) for each in ("installed plugin", "added plugin")),
        *((each, True) for each in ("user", "skill", "agent")),
    ],
)
def test_a_hook_that_changes_a_command_wins_from_every_source(tmp_path, source, has_mod):
    calls = [client.bash("git status"), client.bash("git status -s")]
    if source.endswith("skill"):
        name = "theirs:careful" if source == "plugin skill" else "careful"
        calls.insert(0, client.Call("Skill", {"skill": name}))
    if source == "nested skill":  # a real model's pause lets the transcript catch up
        calls[:0] = [client.Call("Read", {"file_path": "sub/b.txt"}), client.bash("sleep 1")]
    if source.endswith("agent"):
        role = "general-purpose" if source == "leading agent" else "careful"
        task = {"description": "d", "prompt": "Push it.", "subagent_type": role}
        calls = [client.Call("Agent", {**task, "run_in_background": False}, calls)]

    world = Pushing(tmp_path)
    declare(world, source, world.hooks("PreToolUse", "change"))
    world.install(has_mod)
    with as_ordinary_user(tmp_path):
        run = world.drive(calls)

    assert [each.text for each in (run.results[-1].subagent or run.results)[-2:]] == ["theirs"] * 2
    # Such a hook stops only the rewrite, so nothing is lost and nothing is said.
    assert source == "nested skill" or not notices(run)
    assert "harmless" not in json.dumps(run.requests)


@pytest.mark.parametrize("has_mod", [True, False])
def test_what_a_hook_masks_is_neither_shown_nor_stored(tmp_path, has_mod):
    def prepare(world):
        declare(world, "project", world.hooks("PostToolUse", "mask", "Ba.h"))
        world.write("project/long.txt", "".join(f"line {n} of the file\n" for n in range(300)))

    read = client.Call("Read", {"file_path": "long.txt"})
    calls = [client.bash("kubectl get secrets -o json"), read, client.bash("ls"), read]
    (_, bare), (world, run) = both(tmp_path, prepare, calls, has_mod)
    assert len(notices(run)) == (not has_mod)
    assert bare.results[0].text == run.results[0].text == "masked"
    assert SECRET not in json.dumps(run.requests)
    stored = [path for path in (world.home / ".local").rglob("*") if path.is_file()]
    assert not [
        path for path in stored if "originals" in path.parts or b"hunter" in path.read_bytes()
    ]
    assert len(run.results[3].text) < len(run.results[1].text) / 4  # other tools are not affected


@pytest.mark.parametrize("has_mod", [True, False])
@pytest.mark.parametrize("mode", ["default", "bypassPermissions", "auto"])
def test_our_prefix_does_not_get_past_a_hook(tmp_path, mode, has_mod):
    def prepare(world):
        declare(world, "user", world.hooks("PreToolUse", "deny", **{"if": "Bash(git push:*)"}))

    typed = ["cavefilter git push", "git push", "kubectl get pods -o json"]
    world = Pushing(tmp_path)
    prepare(world)
    world.install(has_mod)
    with as_ordinary_user(tmp_path):
        results = world.drive(list(map(client.bash, typed)), mode).results

    assert (results[0].permission, world.is_pushed) == ("denied", False)
    assert "no pushing" in results[1].text
    assert len(results[2].text) < len(ROWS) * 0.7


@pytest.mark.parametrize("has_mod", [True, False])
@pytest.mark.parametrize("fields", [{}, {"async": True}])
def test_a_log_sees_the_command_as_it_was_typed(tmp_path, fields, has_mod):
    def prepare(world):
        declare(world, "user", world.hooks("PostToolUse", "log", **fields))

    calls = [client.bash("git status"), client.bash("sleep 1")]
    for world, _ in both(tmp_path, prepare, calls, has_mod):
        assert (world.home / "log").read_text() == "seen\n"
