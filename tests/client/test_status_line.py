"""The real terminal client passes a plan's limits on to `bill --status-line`."""

import json
import shlex
import sys
import time
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.terminal import terminal


@pytest.mark.needs("tmux")
def test_a_subscriber_sees_the_plans_meter(home, tmp_path, monkeypatch):
    now, end_headers = int(time.time()), BaseHTTPRequestHandler.end_headers
    limits = {"status": "allowed", "5h-utilization": 0.42, "7d-utilization": 0.17}
    limits |= {"5h-reset": now + 4000, "7d-reset": now + 300_000}

    def with_limits(handler):
        for name, value in limits.items():
            handler.send_header(f"anthropic-ratelimit-unified-{name}", str(value))
        end_headers(handler)

    monkeypatch.setattr(BaseHTTPRequestHandler, "end_headers", with_limits)
    command = shlex.join([sys.executable, "-m", "cavefilter", "bill", "--status-line"])
    (home / ".claude").mkdir()
    settings = {"statusLine": {"type": "command", "command": command}}
    (home / ".claude" / "settings.json").write_text(json.dumps(settings), "utf-8")
    login = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    with terminal(tmp_path, home, env=login) as screen:
        screen.say("Hello there.")
        assert "plan 5h 42% (resets" in screen.wait_for("week 17%")
