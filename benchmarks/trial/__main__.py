"""Runs real tasks under Claude Code, with and without cavefilter, and compares what they cost.

This spends your money. Set ANTHROPIC_API_KEY, or to use your plan CLAUDE_CODE_OAUTH_TOKEN from
`claude setup-token`. Each run has a scratch home and checkout, but the model runs commands
without asking, so use a container or a machine that you can spare.

A run starts only if its limit still fits the budget. The client checks that limit after each
request, so the last run can exceed it by one. Run the same command again to go on.
"""

import argparse
import itertools
import math
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cavefilter
from benchmarks.downloads import BenchmarkError
from benchmarks.figures import in_turn
from benchmarks.setups import OURS, RAW, RTK
from benchmarks.trial import report, tasks
from benchmarks.trial.runs import CREDENTIALS, Record, Terms, run_task

_EXAMPLES = """examples:
  benchmarks/live --budget 30 --model sonnet
  benchmarks/live --budget 60 --model sonnet --rtk    go on, with $60 in all
  benchmarks/live --report
  benchmarks/live --verify
"""


def _dollars(text: str) -> float:
    if not 0 < (amount := float(text.removeprefix("$"))) < math.inf:
        raise ValueError(text)
    return amount


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benchmarks/live",
        description=__doc__,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    action, add = parser.add_mutually_exclusive_group(required=True), parser.add_argument
    action.add_argument("--budget", type=_dollars, help="dollars in all, earlier sittings included")
    action.add_argument("--report", action="store_true", help="only report the runs so far")
    action.add_argument("--verify", action="store_true", help="only try the tasks' checks; free")
    add("--model", help="as for `claude --model`")
    add("--rounds", type=int, default=3, help="runs of each task in each setup (default: 3)")
    add("--run-limit", type=_dollars, default=2.0, help="dollars for one run (default: 2)")
    add("--rtk", action="store_true", help="compare rtk too")
    add("--tasks", type=Path, default=Path(__file__).with_name("tasks.toml"), help="your own")
    add("--record", type=Path, default=Path("trial.json"), help="default: trial.json")
    add("--client", default="claude", help="default: claude, from PATH")
    arguments = parser.parse_args()
    if arguments.budget and not arguments.model:
        parser.error("name the model with --model")
    return arguments


def _terms(client: str, arguments: argparse.Namespace, record: Record) -> Terms:
    version = subprocess.check_output([client, "--version"], text=True).split()[0]
    terms = Terms(arguments.model, version, cavefilter.__version__, arguments.run_limit)
    for name, then in vars(record.terms or terms).items():
        if (now := getattr(terms, name)) != then:
            raise BenchmarkError(
                f"{arguments.record} has runs with the {name.replace('_', ' ')} {then}, which "
                f"cannot be compared with {now}. Name another --record."
            )
    return terms


def _go_on(arguments: argparse.Namespace, record: Record) -> None:
    if not any(os.environ.get(name) for name in CREDENTIALS):
        raise BenchmarkError(
            "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`"
        )
    if not (client := shutil.which(arguments.client)):
        raise BenchmarkError(f"cannot find {arguments.client}. Name Claude Code with --client.")
    client = os.path.abspath(client)
    terms, setups = _terms(client, arguments, record), [RAW, OURS, *[RTK] * arguments.rtk]
    listed = list(enumerate(tasks.load(arguments.tasks)))
    for number, (place, task) in itertools.product(range(arguments.rounds), listed):
        for setup in in_turn(setups, number + place):
            if (task.name, number, setup) in record.finished:
                continue
            if record.spent + terms.run_limit > arguments.budget:
                print(
                    f"Stopped at the budget: ${record.spent:.2f} is spent, and one more run may "
                    f"cost ${terms.run_limit:.2f}. Raise --budget to go on."
                )
                return
            run = run_task(task, number, setup, client, terms, record)
            if run.trouble:
                raise BenchmarkError(f"{task.name} with {setup} gave no result: {run.trouble}")
            print(
                f"Round {number + 1}, {task.name}, {setup}: {'' if run.is_solved else 'not '}solved"
                f" in {run.requests} requests for ${run.dollars:.2f}",
                flush=True,
            )


def main() -> None:
    arguments = _arguments()
    for ending in (signal.SIGTERM, signal.SIGHUP):  # the client must end with us
        signal.signal(ending, signal.default_int_handler)
    try:
        if arguments.verify:
            for task in tasks.load(arguments.tasks):
                tasks.verify(task)
                print(f"{task.name}: fails as it is set, and passes when solved", flush=True)
            return
        record = Record(arguments.record)
        try:
            if arguments.budget:
                _go_on(arguments, record)
        finally:
            report.show(record)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"benchmarks/live: {error}")
    except KeyboardInterrupt:
        sys.exit("benchmarks/live: interrupted. Run the same command to go on.")


if __name__ == "__main__":
    main()
