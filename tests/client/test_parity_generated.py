"""Generated commands that we would wrap get the same verdict from the client without us.

This is how the client's built-in prompts are found. For a longer search, such as after a new
client release: PARITY_SEED=7 PARITY_COUNT=1000 pytest tests/client/test_parity_generated.py
"""

import os
import random

from cavefilter.agents.claude_code.permissions import rewriting
from cavefilter.agents.claude_code.protocol import command_event
from cavefilter.config import Config
from cavefilter.hook import rewrite
from tests.support.parity import World, compare, wrapped

SEED = int(os.environ.get("PARITY_SEED", "1"))
COUNT = int(os.environ.get("PARITY_COUNT", "80"))
PERMISSIONS = {"deny": ["Read(./private/**)", "Bash(curl:*)"]}
OPERANDS = [
    *("a.txt", "sub", "sub/", ".", "./sub", "'sub/b.txt'", '"a b"', "sub//b.txt", "../project"),
    *("HEAD", "HEAD~1", "HEAD^", "main..HEAD", "main...HEAD", "HEAD:a.txt", "HEAD:../x", ":/x"),
    *("fail", "@", "a,b", "+x", "日本", ".env", "...", "http://x/y", "link", "..", "*.txt"),
]
VALUES = {
    "--format=": ["%h", '"%h %s"', "'%H|%an'", "'%C(auto)%h'", "%G?", "format:%n", "oneline", "x"],
    "--pretty=": ["full", "fuller", "medium", "short", "tformat:%h", "'a|b'", "'a %h'"],
    "--date=": ["short", "format:%Y"],
    "--diff-filter=": ["A", "ACMR"],
    "--untracked-files=": ["all", "no"],
}
SYNTAX = [*"ab-_=.,:/@%+^!#*?[]~&|;()> ", "IFS", "--", "é", "-exec", '""', "..", "1-5"]
ENDINGS = [" 2>&1", " 2>/dev/null", " </dev/null", " 2> /dev/null", ";", " ", "\n"]


class Commands(random.Random):
    def some(self, items, most=2):
        return self.sample(items, self.randint(0, min(most, len(items))))

    def flag(self, listed):
        if listed.endswith("#"):
            return listed[:-1] + self.choice(["3", " 3"])
        if listed.endswith("="):
            return listed + self.choice(VALUES.get(listed, ["dev", '"2 days ago"', "'a|b'"]))
        return listed

    def read_only(self):
        verb = self.choice([*rewriting._GIT_FLAGS, "log", "diff", "ls", "tree"])
        if verb == "ls":
            words = ["ls", *(f"-{each}" for each in self.some(sorted(rewriting._LS_LETTERS)))]
        elif verb == "tree":
            words = ["tree", *map(self.flag, self.some(rewriting._TREE_FLAGS.split()))]
        else:
            words = ["git", verb, *map(self.flag, self.some(rewriting._GIT_FLAGS[verb].split()))]
        return " ".join([*words, *self.some(OPERANDS, 1), *self.some(["--", "sub"])])

    def word(self):
        text = "".join(self.choices(SYNTAX, k=self.randint(1, 4)))
        return self.choice([self.choice(OPERANDS), text, f"'{text}'", f'"{text}"', f"-k'{text}'"])

    def part(self):
        return " ".join([self.read_only(), *(self.word() for _ in range(self.random() < 0.3))])

    def command(self):
        text = self.part()
        if self.random() < 0.2:
            text += self.choice([" && ", "; ", "\n", " || "]) + self.part()
        return text + (self.choice(ENDINGS) if self.random() < 0.3 else "")


def test_what_we_wrap_would_have_run_unasked(tmp_path, monkeypatch):
    def prepare(world):
        world.write("home/.claude/settings.json", {"permissions": PERMISSIONS})

    world = World(tmp_path / "trial")
    prepare(world)
    monkeypatch.setenv("HOME", str(world.home))
    generator, commands = Commands(SEED), set()
    for _ in range(COUNT * 100):
        command = generator.command()
        event = command_event(command, str(world.project), "default")
        if len(commands) < COUNT and rewrite.decide(event, Config(), "ticket").wrapped:
            commands.add(command)

    outcomes = compare(tmp_path, sorted(commands), prepare)

    assert len(wrapped(outcomes)) == COUNT
