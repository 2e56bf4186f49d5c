"""What a default install would have saved on recorded conversations, as a share of their spend.

    nice python benchmarks/default_install.py USAGE TRAFFIC

USAGE holds gzipped transcripts with real times and usage, but one filler word for each token.
TRAFFIC holds a log of the same name for each, with the real tool calls and outputs. This puts the
real texts back into the transcripts, and runs `replay` on them with the default config.
"""

import argparse
import gzip
import json
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cavefilter.agents.claude_code.prompt_savings import DEFERRED_TOOLS
from cavefilter.bill.replay import replay
from cavefilter.bill.sources import Sources
from cavefilter.config import Config
from cavefilter.report import tokens
from cavefilter.report.selection import Selection

Json = dict[str, Any]


def rows_of(path: Path) -> list[Json]:
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def blocks_of(rows: list[Json], kind: str) -> Iterator[Json]:
    for row in rows:
        inner = row["data"]["message"] if row["type"] == "progress" else row
        content = inner.get("message", {}).get("content")
        yield from (
            each for each in content or () if isinstance(each, dict) and each["type"] == kind
        )


def filler_tokens(result: Json) -> int:
    content = result.get("content") or ""
    texts = [content] if isinstance(content, str) else [each.get("text", "") for each in content]
    return sum(len(text.split()) for text in texts)


def join(rows: list[Json], calls: list[Json], count: Callable[[str], int]) -> tuple[int, int]:
    """Give each logged call to the next one that is like it, and keep the filters off the rest.

    Returns how many tokens of results were replaced, and how many there are.
    """
    results = {each["tool_use_id"]: each for each in blocks_of(rows, "tool_result")}
    sizes = {key: filler_tokens(result) for key, result in results.items()}
    uses = [use for use in blocks_of(rows, "tool_use") if use["id"] in results]
    by_subagents = [row for row in rows if row["type"] == "progress" or row.get("isSidechain")]
    in_subagent = {use["id"] for use in blocks_of(by_subagents, "tool_use")}
    waiting, joined = list(uses), set()
    for call in calls:
        size = call.get("omitted_tokens") or count(call["output"])
        kind = (call["tool"], call["context"].startswith("sub"))
        for use in waiting:
            # Names and addresses in the logs were replaced, which changed sizes a little.
            is_as_large = abs(sizes[use["id"]] - size) <= 5 + size / 10
            if is_as_large and (use["name"], use["id"] in in_subagent) == kind:
                waiting.remove(use)
                if not call.get("omitted_tokens"):
                    use["input"] |= call["input"]
                    results[use["id"]]["content"] = call["output"]
                    joined.add(use["id"])
                break
    for use in uses:
        # Filler would compact well, but the results of an unknown tool are left alone.
        if use["id"] not in joined and use["name"] not in DEFERRED_TOOLS:
            use["name"] = "Filler"
    return sum(sizes[key] for key in joined), sum(sizes.values())


def main() -> None:
    parser = argparse.ArgumentParser(description="What a default install would have saved.")
    parser.add_argument("usage", type=Path)
    parser.add_argument("traffic", type=Path)
    options = parser.parse_args()
    counter = tokens.counter()
    if counter.estimated:
        parser.error("tiktoken's o200k_base vocabulary is not cached")
    joined = whole = 0
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(options.usage.glob("*.jsonl.gz")):
            rows = rows_of(path)
            replaced, size = join(
                rows, rows_of(options.traffic / "logs" / path.name), counter.count
            )
            joined, whole = joined + replaced, whole + size
            # As a project of its own, each conversation gets a row in the report.
            project = os.path.join(folder, path.name.partition(".")[0])
            lines = (json.dumps(row | {"cwd": project}) + "\n" for row in rows)
            Path(project + ".jsonl").write_text("".join(lines), encoding="utf-8")
        totals = replay(Sources([folder], Selection()), Config(), counter)
    total, spend, spends = totals.total, totals.spend, totals.project_spend
    print(f"{len(spends)} conversations, {totals.requests:,} requests, ${spend:,.2f}")
    print(f"real text for {joined / whole:.1%} of tool results' tokens; the rest saves nothing")
    projects = totals.groups["project"]
    parts: dict[str, Callable[[Any], float]] = {
        "filters and folds (replayed)": lambda tally: tally.saved.dollars,
        "line numbers (replayed)": lambda tally: tally.line_numbers.dollars,
        "deferred tools (simulated)": lambda tally: tally.deferred_tools.dollars,
        "default install": lambda tally: tally.dollars_saved,
    }
    print(f"{'':30}{'saved':>9}{'of spend':>10}{'median conversation':>21}")
    for name, saved in parts.items():
        median = statistics.median(saved(projects[key]) / each for key, each in spends.items())
        print(f"{name:30}{saved(total):9.2f}{saved(total) / spend:10.2%}{median:21.2%}")
    for tool, tally in totals.ranked("tool")[:5]:
        print(f"{tool}: saved {tally.dollars_saved / tally.shown.dollars:.1%} of its results' cost")


if __name__ == "__main__":
    main()
