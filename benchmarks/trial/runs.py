"""One billed run of a task under the real client, and the file that keeps the runs."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.downloads import BenchmarkError, rtk_folder
from benchmarks.setups import INIT, OURS, RTK
from benchmarks.trial.tasks import Checkout, Task
from cavefilter.store import last_run

# A login is never copied from the user's home: renewing the copy could sign the original out.
CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_PASSED_ON = (
    *CREDENTIALS,
    *("ANTHROPIC_BASE_URL", "ENABLE_TOOL_SEARCH", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    "NODE_EXTRA_CA_CERTS",
)
_MOST_SECONDS = 3600


@dataclass(frozen=True)
class Terms:
    """What must be the same for runs to be compared."""

    model: str
    client_version: str
    cavefilter_version: str
    run_limit: float


@dataclass(frozen=True)
class Run:
    task: str
    round: int
    setup: str
    dollars: float
    requests: int = 0
    is_solved: bool = False
    # Why it gave no result. Such a run counts against the budget, and is made again.
    trouble: str = ""


class Record:
    """The runs so far, in a JSON file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.terms: Terms | None = None
        self.runs: list[Run] = []
        try:
            stored = json.loads(path.read_bytes())
            self.terms, self.runs = Terms(**stored["terms"]), [Run(**r) for r in stored["runs"]]
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BenchmarkError(f"cannot read {path} as a trial's record: {error}") from None

    @property
    def spent(self) -> float:
        return sum(run.dollars for run in self.runs)

    @property
    def finished(self) -> dict[tuple[str, int, str], Run]:
        return {(run.task, run.round, run.setup): run for run in self.runs if not run.trouble}

    def save(self, terms: Terms, runs: list[Run]) -> None:
        self.terms, self.runs = terms, runs
        text = json.dumps({"terms": asdict(terms), "runs": list(map(asdict, runs))}, indent=1)
        draft = self._path.with_name(f"{self._path.name}.new")
        draft.write_text(f"{text}\n", "utf-8")
        draft.replace(self._path)


def run_task(task: Task, number: int, setup: str, client: str, terms: Terms, record: Record) -> Run:
    with tempfile.TemporaryDirectory(prefix="trial-", ignore_cleanup_errors=True) as scratch:
        checkout = Checkout(task, Path(scratch).resolve())
        _set_up(setup, checkout)
        # Until the client names its cost, the most that it could be stands in the record.
        earlier, run = record.runs, Run(task.name, number, setup, terms.run_limit)
        record.save(terms, [*earlier, replace(run, trouble="it was interrupted")])
        events, errors = _converse(client, terms, checkout)
        run = _judged(run, events, errors, checkout)
        record.save(terms, [*earlier, run])
    return run


def _set_up(setup: str, checkout: Checkout) -> None:
    (checkout.home / ".claude").mkdir()
    if setup in INIT:
        folder = rtk_folder() if setup == RTK else Path(sys.executable).parent
        (checkout.programs / setup).symlink_to(folder / setup)
        checkout.env["RTK_TELEMETRY_DISABLED"] = "1"
        checkout.run(*INIT[setup])


def _converse(client: str, terms: Terms, checkout: Checkout) -> tuple[list[dict[str, Any]], str]:
    """The client's events, and what it wrote to stderr."""
    command = [client, "-p", "--verbose", "--output-format", "stream-json", "--model", terms.model]
    command += ["--max-budget-usd", str(terms.run_limit), "--permission-mode", "acceptEdits"]
    command += ["--allowedTools", "Bash"]
    passed = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr,
        subprocess.Popen(
            command,
            cwd=checkout.folder,
            env=checkout.env | passed | {"DISABLE_AUTOUPDATER": "1"},
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        ) as process,
    ):
        try:
            process.communicate(checkout.task.prompt.encode(), timeout=_MOST_SECONDS)
        except subprocess.TimeoutExpired:
            return [], f"it ran for over {_MOST_SECONDS} seconds"
        finally:  # also after Ctrl-C, so that nothing goes on spending
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        stdout.seek(0)
        stderr.seek(0)
        return [json.loads(line) for line in stdout if line.endswith("}\n")], stderr.read()


def _judged(run: Run, events: list[dict[str, Any]], errors: str, checkout: Checkout) -> Run:
    results = [event for event in events if event["type"] == "result"]
    if not results:
        return replace(run, trouble=f"the client gave no result: {errors.strip()[-500:]}")
    result = results[-1]
    replies = {event["message"]["id"] for event in events if event["type"] == "assistant"}
    run = replace(run, dollars=result["total_cost_usd"], requests=len(replies))
    # Running into the limit is the task's own outcome. Any other error, such as a refused key or
    # a rate limit, says nothing about the setup.
    if result["is_error"] and result["subtype"] != "error_max_budget_usd":
        return replace(run, trouble=str(result.get("result") or result.get("errors")))
    data = str(checkout.home / ".local/share/cavefilter")
    if run.setup == OURS and not last_run.load(data, "claude", last_run.MOD):
        return replace(run, trouble="cavefilter's mod did not run. Is the client up to date?")
    return replace(run, is_solved=not checkout.fault(result.get("result", "")))
