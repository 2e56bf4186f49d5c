import shlex

import pytest

from cavefilter.agents import process
from cavefilter.agents.copilot import settings


@pytest.mark.parametrize(
    ("flags", "is_refused"),
    [
        ("", False),
        ("-p go", True),
        ("--prompt=go --yolo", False),
        ("-p go --allow-tool write 'shell(cavefilter:*)'", False),
        ("-p go --allow-tool=write,shell", False),
        ("--allow-tool write -p shell", True),
        ("--yolo --deny-tool 'shell(cavefilter)'", True),
    ],
)
def test_recall_is_refused_by_a_rule_or_for_want_of_an_answer(monkeypatch, flags, is_refused):
    monkeypatch.setattr(process, "agent_arguments", lambda: shlex.split(f"copilot {flags}"))

    assert settings.is_recall_refused(process.agent_flags()) == is_refused
