from cavefilter.filters.base import Row

_LEVELS = ("INFO", "WARN", "ERROR", "DEBUG", " LOG", " INF", " DBG", "level=", "info", "[notice]")

ROWS: tuple[Row, ...] = (
    Row(
        "gh-run-log",
        "content.github_runs",
        "GitHub Actions logs: each job and step named once, and its output filtered",
        programs=("gh run view",),
        needles=("Z ##[", "\tUNKNOWN STEP\t"),
        budget="log",
    ),
    Row(
        "gh-checks",
        "content.github_checks",
        "Passing checks share a line; every other check keeps its link",
        programs=("gh pr checks",),
        needles=("\tpass\t",),
    ),
    Row(
        "json",
        "content.json_text",
        "JSON and JSON Lines: minified, arrays as rows, GitHub's API without its links",
        programs=("gh api", "gh pr list", "gh issue list", "gh run list", "gh repo view"),
        needles=('":', "\n[\n", "\n[[", '\n["', "0,", "1,"),
        budget="json",
    ),
    Row(
        "gh-text",
        "content.github_text",
        "Pull requests, issues and comments without empty fields, badges and bots' boilerplate",
        programs=("gh pr view", "gh issue view", "gh release view", "gh api"),
        needles=("<!-- ", "<details>", "\nassociation:\t", "\nstate:\t"),
    ),
    Row(
        "html",
        "content.web_page",
        "A fetched web page as text, with its headings, links and forms",
        needles=("<html", "<!DOCTYPE html", "<!doctype html", "<HTML"),
    ),
    Row(
        "snapshot",
        "content.snapshots",
        "Playwright's page snapshots without empty wrappers and repeated labels",
        needles=(" [ref=",),
    ),
    Row(
        "logs",
        "content.logs",
        "Logs: each kind of line once with a count; failures, outliers and the end stay",
        programs=("journalctl", "dmesg"),
        needles=(*_LEVELS, " HTTP/1.", " HTTP/2", "]: ", ".go:", ":00 ", ":01 ", ":00] ", ":01] "),
        budget="log",
    ),
    Row("base64", "content.blobs", "Long runs of base64 become a count", needles=("\n",)),
    Row(
        "tables",
        "content.tables",
        "Tables without padding and borders; a column with one value is said once",
        needles=("   ", "-+-", "│"),
    ),
    Row(
        "same-lines",
        "content.same_lines",
        "A line or block that is printed many times running is shown once, with a count",
        needles=("\n",),
    ),
    Row(
        "long-strings",
        "content.long_strings",
        "A long path, URL, id or phrase that recurs is spelled out once and given a name",
        needles=("\n",),
    ),
)
