import shlex

import pytest

from cavefilter.agents import command_line
from cavefilter.agents.copilot import protocol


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
    monkeypatch.setattr(command_line, "words", lambda: shlex.split(f"copilot {flags}"))

    assert protocol.is_recall_refused(protocol.launch_words()) == is_refused
