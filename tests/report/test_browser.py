"""The pages in a real browser: what the first screen shows, and that nothing is cut or hidden."""

import html
import json
import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from cavefilter.base import places
from cavefilter.store.history import History
from tests.support.conversation import search_hits
from tests.support.transcript import Transcript

pytestmark = pytest.mark.needs("chromium")

# What is left of a phone, a narrow window and a laptop beside the browser's own bars.
SCREENS = [(375, 600), (600, 600), (900, 640), (1280, 640)]
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


@pytest.fixture
def measure(tmp_path):
    """Lays pages out at every size, each in a frame, and returns what measure.js finds there."""

    def of(*pages):
        frames = "".join(
            f'<iframe width={width} height={height} srcdoc="{html.escape(page)}"></iframe>'
            for page in pages
            for width, height in SCREENS
        )
        script = Path(__file__).with_name("measure.js").read_text("utf-8")
        outer = tmp_path / "frames.html"
        outer.write_text(f'<meta charset="utf-8">{frames}<script>{script}</script>', "utf-8")
        # Chromium refuses to start as root with its sandbox.
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        argv = ["chromium", *FLAGS, *as_root, profile, "--dump-dom", outer.as_uri()]
        done = subprocess.run(argv, capture_output=True, encoding="utf-8", check=True)
        found = json.loads(html.unescape(re.search("<pre>(.*)</pre>", done.stdout)[1]))
        assert len(found) == len(pages) * len(SCREENS)
        return found

    return of


def work_for_a_year(home):
    """Long conversations with awkward names, in two projects that end alike."""
    for number in range(22):
        project = f"/home/someone/work/client-{number % 2}/services/payments-gateway/app"
        path = home / ".claude" / "projects" / "app" / f"{uuid.uuid4()}.jsonl"
        log = Transcript(path, cwd=project)
        log.time -= number * 16 * 86400
        log.prompt(f"Work out why {'W' * 70 if number == 1 else 'the end-to-end tests'} time out")
        model = "us.anthropic.claude-opus-4-7-20260416-v1:0"
        log.bash("rg lookup", search_hits(40, 10), read=0, write=20_000, model=model)
        log.call("mcp__company-wide-issue-tracker__search_everything", {}, "x" * 9000, model=model)
        log.request(read=20_000, write=280_000, model=model)
        for step in range(40):
            log.time += 900 * (step % 19 == 1)
            read = 0 if step % 19 == 1 else 300_000
            log.request(read=read, write=300_000 - read, model=model)
        row = {"kind": "run", "time": int(log.time), "project": project, "name": "git status"}
        History(places.data_dir()).add({**row, "before": 90_000 * number, "after": 200_000})


def test_the_answer_is_on_the_first_screen_and_nothing_is_cut_off(home, report, measure):
    work_for_a_year(home)
    figures = json.loads(report("bill", "--json"))
    bill = [f"${figures['dollars']:.2f}", figures["steps"][0]["command"]]
    answers = {
        ("bill",): [*bill, "Cache misses", "Not attributed", "Fixed prompt"],
        ("bill", "--by", "block"): bill[:1],
        ("replay",): ["Would have saved", "Compacted output", "cavefilter init"],
        ("gain",): ["Net saved"],
    }
    found = iter(measure(*(report(*args, "--html", "-") for args in answers)))
    for args, answer in answers.items():
        for screen, page in zip(SCREENS, found, strict=False):
            assert [words for words in answer if words not in page["firstScreen"]] == [], screen
            assert page["faults"] == [], (args, screen)


def test_an_empty_and_a_tiny_history_make_whole_pages(home, report, measure):
    commands = ("bill", "replay", "gain")
    pages = [report(command, "--html", "-") for command in commands]
    log = Transcript(home / ".claude" / "projects" / "app" / "one.jsonl")
    log.bash("git status", "nothing to commit")
    log.request()
    History(places.data_dir()).add({"kind": "run", "time": int(log.time), "before": 9, "after": 9})
    pages += [report(command, "--html", "-") for command in commands]
    answers = ("No conversation",) * 2 + ("cavefilter init", "Total", "Would have", "Net saved")
    for index, page in enumerate(measure(*pages)):
        assert answers[index // len(SCREENS)] in page["firstScreen"] and not page["faults"]


def test_the_checks_can_fail(measure):
    page = (
        "<p style='margin-top: 900px; width: 2000px'>`low`</p><p style='width: 3em'>2026-01-31</p>"
        "<table><tr><th>Cost<th>Cost<tr><td style='display: none'>1</table>"
    )
    found = measure(page)[0]
    kinds = {fault.partition(":")[0] for fault in found["faults"]}
    assert kinds == {"overflow", "backtick", "split", "heading twice", "hidden"}
    assert found["firstScreen"] == ""
