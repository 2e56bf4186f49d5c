"""Drive Claude Code's terminal client through tmux, against the scripted API."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import client


class Terminal:
    def __init__(self, socket, model):
        self.model = model
        self._socket = socket

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8").stdout

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-200")

    def wait_for(self, text, times=1):
        deadline = time.monotonic() + 120
        while (screen := self.screen()).count(text) < times:
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)
        return screen

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.wait_for(text)
        time.sleep(0.5)  # an Enter straight after the text counts as pasted
        self.tmux("send-keys", "Enter")

    def say(self, prompt, calls=()):
        answered = self.screen().count("Done.")
        results = self.model.plan("", calls)
        self.type(prompt)
        self.wait_for("Done.", answered + 1)
        return results


@contextmanager
def terminal(cwd, home, args=(), env=None):
    state = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
        "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
    }
    Path(home, ".claude.json").write_text(json.dumps(state), encoding="utf-8")
    model = client.Model()
    scratch_folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # the client lingers
    with scratch_folder as scratch, client.serve(model) as url:
        variables = (
            client.environment(home, scratch, url) | {"TERM": "xterm-256color"} | (env or {})
        )
        command = ["env", "-i", *map("=".join, variables.items()), str(client.client_path())]
        command += ["--permission-mode", "default", *args]
        screen = Terminal(os.path.join(scratch, "tmux"), model)
        screen.tmux("new", "-d", "-x", "110", "-y", "100", "-c", str(cwd), shlex.join(command))
        try:
            screen.wait_for("❯")
            yield screen
        finally:
            screen.tmux("kill-server")
