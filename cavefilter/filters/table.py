"""Every built-in filter, in the order in which they are offered an output.

CONTRIBUTING.md says how to add one. Nothing here is compiled or imported until it is needed.
"""

from cavefilter.filters.base import Filter, Output
from cavefilter.filters.testing.table import TEST_RUNNERS

# fmt: off
# On the output of nothing but searches, it is tried first.
SEARCH = Filter(
    "grep", "Search hits, grouped by folder and file",
    parser="files.grep", budget="search",
    programs=("grep", "egrep", "fgrep", "ugrep", "rg", "ag", "ack", "git grep"),
    needles=(
        ".c:", ".cpp:", ".cs:", ".go:", ".h:", ".java:", ".js:", ".md:", ".py:", ".rb:", ".rs:",
        ".ts:", ".tsx:",
    ),
)

TABLE = (
    # First: it takes the prefixes off, and hands each step to the others.
    Filter(
        "gh-run-log", "GitHub Actions logs: each job and step named once, and its output filtered",
        parser="content.github_actions:run_log", budget="log",
        programs=("gh run view",),
        needles=("Z ##[", "\tUNKNOWN STEP\t"),
    ),
    # Git and diffs
    Filter(
        "diff", "Unified diffs: one header line a file, changed lines exact, less context",
        parser="vcs.diff", budget="diff",
        programs=("git diff", "git show", "git log", "git stash", "gh pr diff", "diff"),
        needles=("\n@@ -", "\n@@@ -", "\ndiff --git "),
    ),
    Filter(
        "diff-folders", "diff -rq: the two folders named once",
        parser="vcs.stat:folders",
        programs=("diff",),
    ),
    Filter(
        "git-status", "git status: the state and the paths, without hints",
        parser="vcs.status", budget="listing",
        programs=("git status",),
        needles=(
            "\nOn branch ", "\nHEAD detached ", "\nChanges not staged for commit:",
            "\nChanges to be committed:", "\nUntracked files:", "\nUnmerged paths:", "\n M ",
            "\n?? ", "\nM  ", "\nA  ", "\nD  ", "\nR  ",
        ),
    ),
    # Before git-log, to which its lines would look like `--oneline`.
    Filter(
        "git-blame", "git blame: each commit described once",
        parser="vcs.history:blame",
        programs=("git blame",),
    ),
    Filter(
        "git-log", "git log and git show: one header line a commit",
        parser="vcs.history:log", budget="log",
        programs=("git log", "git show"),
        needles=("\nAuthor: ",),
    ),
    Filter(
        "git-stat", "Git's lists of changed files, with each folder said once",
        parser="vcs.stat", budget="listing",
        programs=("git diff", "git show", "git log", "git stash", "git commit", "git pull"),
        needles=(" files changed", "\n create mode ", "\n delete mode "),
    ),
    Filter(
        "git-branch", "git branch and git worktree list: names side by side",
        parser="files.path_list:branches", budget="listing",
        programs=("git branch", "git worktree list"),
    ),
    Filter(
        "git-chatter",
        "git push, pull, fetch, commit, stash and rebase, without progress and advice",
        parser="vcs.chatter",
        programs=(
            "git push", "git pull", "git fetch", "git clone", "git checkout", "git switch",
            "git commit", "git stash", "git rebase", "git cherry-pick", "git revert",
        ),
        needles=(
            "\nremote: ", "\nEnumerating objects: ", "\nhint: ", "\n * [new ",
            "\nwarning: in the working copy of ",
        ),
    ),
    Filter(
        "lint-staged", "lint-staged: the commands that ran, and failures",
        parser="vcs.chatter:lint_staged",
        needles=("\n[STARTED] ", "\n[COMPLETED] "),
    ),
    *TEST_RUNNERS,
    Filter(
        "stack-trace",
        "Python, JavaScript, Java, .NET, Go, Rust and Ruby stack traces: library frames folded",
        parser="frames",
        needles=(
            '.py", line ', "\n    at ", "\n\tat ", "\n   at ", "      at ", "\ngoroutine ",
            "\n\tfrom ",
        ),
    ),
    # Compilers and linters
    Filter(
        "dotnet-build",
        "dotnet build and MSBuild: each warning and error once, without the project suffix",
        parser="diagnostics.msbuild",
        programs=(
            "dotnet build", "dotnet restore", "dotnet publish", "dotnet pack", "dotnet msbuild",
            "msbuild",
        ),
        needles=(
            "proj]", "proj::", "proj : ", "proj (", "): error CS", "): warning CS", ": error MSB",
            " Error(s)", ".dll\n", " 00:00:",
        ),
    ),
    Filter(
        "csc-arguments", "The C# compiler's command line without its hundreds of references",
        parser="diagnostics.msbuild:compiler_arguments",
        needles=(" /noconfig ",),
    ),
    Filter(
        "tsc", "TypeScript, plain and --pretty",
        parser="diagnostics.typescript:tsc",
        programs=("tsc", "vue-tsc", "tsgo"),
        needles=("error TS",),
    ),
    Filter(
        "deno", "deno check and deno lint",
        parser="diagnostics.typescript:deno",
        programs=("deno check", "deno lint"),
        needles=(" [ERROR]: ", "docs: https://docs.deno.com/lint/"),
    ),
    Filter(
        "rustc", "rustc, clippy and cargo's progress",
        parser="diagnostics.rustc",
        programs=(
            "rustc", "cargo build", "cargo b", "cargo check", "cargo c", "cargo clippy",
            "cargo doc", "cargo fetch", "cargo install",
        ),
        needles=(".rs:", "   Compiling ", "    Checking ", "  Downloaded ", " target(s) in "),
    ),
    Filter(
        "ruff", "ruff, flake8 and pylint",
        parser="diagnostics.python:ruff",
        programs=("ruff check", "flake8", "pylint"),
        needles=(" --> ", ".py:", ".pyi:", "All checks passed!"),
    ),
    Filter(
        "mypy", "mypy, plain and --pretty",
        parser="diagnostics.python:mypy",
        programs=("mypy",),
        needles=(": error: ", "Success: no issues found"),
    ),
    Filter(
        "pyright", "pyright",
        programs=("pyright", "basedpyright"),
        needles=(" - error: ", " - warning: ", " warnings, "),
        diagnostic=r"  (\S.*?\.pyi?):(\d++:\d++) - ((?:error|warning|information|note): .*)",
        detail=r"[ \xa0]{4,}+\S.*",
        verdict=r"(\d{1,9}) errors?, (\d{1,9}) warnings?, \d+ (?:information|note)s? ?",
    ),
    Filter(
        "go-build", "go build, go vet, staticcheck and golangci-lint",
        parser="diagnostics.go",
        programs=(
            "go build", "go vet", "go install", "go mod", "go get", "golangci-lint run",
            "staticcheck",
        ),
        needles=(".go:", "go: downloading ", "\n0 issues."),
    ),
    Filter(
        "javac", "javac, also inside Gradle's and Maven's output",
        parser="diagnostics.javac",
        programs=("javac",),
        needles=(".java:",),
    ),
    Filter(
        "gcc", "gcc, clang, and other tools that print `file:line:column: error:`",
        parser="diagnostics.c:gcc",
        programs=("gcc", "g++", "cc", "c++", "clang", "clang++", "clang-tidy"),
        needles=(": error: ", ": warning: ", ": fatal error: ", ": error["),
    ),
    Filter(
        "eslint", "ESLint and next lint",
        parser="diagnostics.javascript:eslint",
        programs=("eslint", "next lint"),
        needles=("  error  ", "  warning  ", "  Error: ", "  Warning: "),
    ),
    Filter(
        "biome", "Biome",
        parser="diagnostics.javascript:biome",
        programs=("biome check", "biome lint", "biome ci", "biome format"),
        needles=(" ━━━━━", ". No fixes applied."),
    ),
    Filter(
        "markdownlint", "markdownlint",
        programs=("markdownlint", "markdownlint-cli2"),
        needles=(" MD0",),
        diagnostic=(
            r"((?:[A-Za-z]:)?[\w/\\.~][^:]*+):(\d++(?::\d++)?) "
            r"((?:error |warning )?MD\d{3}/\S++ .*)"
        ),
    ),
    Filter(
        "prettier-check", "prettier --check: the files share a line",
        programs=("prettier --check",),
        needles=("\n[warn] ",),
        merge={r"\[warn\] (\S+\.\w+)": "[warn]"},
    ),
    Filter(
        "prettier", "prettier --write: the files that it changed share a line",
        programs=("prettier --write",),
        needles=("ms (unchanged)",),
        merge={r"(\S+\.\w+) \d+ms": "Formatted:"},
        cut={r"\S+\.\w+ \d+ms \(unchanged\)": "{} unchanged files"},
    ),
    Filter(
        "bundlers",
        "vite build and next build: errors and their locations, and the largest of many assets",
        parser="diagnostics.javascript:bundlers",
        programs=("vite build", "next build"),
        needles=(
            " kB │ gzip: ", "\ntransforming...", "▲ Next.js", " Generating static pages ",
            "\nerror during build:",
        ),
    ),
    Filter(
        "cmake", "make, CMake and Ninja: progress is counted",
        parser="diagnostics.c:make",
        programs=("cmake", "ninja"),
        needles=(
            "] Building C", "ing directory ", "\n-- Detecting ", "\n-- Looking for ",
            "\n-- Performing Test ", "\n-- Up-to-date: ",
        ),
    ),
    Filter(
        "compile-commands",
        "Compiler commands that make echoes: the flags once, and every file's name",
        parser="diagnostics.c:compile_commands",
        needles=(" -c -o ", ".o -c ", ".c -o ", ".cc -o ", ".cpp -o ", ".cxx -o "),
    ),
    # Installers and operations
    Filter(
        "dependency-tree",
        "npm ls and other trees of dependencies: indented, with leaves side by side",
        parser="files.trees:dependencies",
        programs=(
            "npm ls", "npm list", "pnpm ls", "pnpm list", "yarn list", "cargo tree", "uv tree",
            "uv pip tree", "pipdeptree",
        ),
    ),
    Filter(
        "docker-build", "docker build: each step once, and the whole output of one that failed",
        parser="operations.containers:docker_build", budget="log",
        programs=("docker build", "docker buildx build", "docker compose build"),
        needles=("\n#1 DONE ", "s\n\n#", " CACHED\n"),
    ),
    Filter(
        "task-runners", "turbo, mise and pnpm -r: each task's name once, and its output filtered",
        parser="operations.task_runners",
        programs=("turbo run",),
        needles=(
            ": cache miss", ": cache hit", ": cache bypass", "] $ ", "] ERROR task failed",
            ": Done\n", ": Failed\n",
        ),
    ),
    Filter(
        "pre-commit", "pre-commit: the hooks that passed share a line",
        programs=("pre-commit run", "prek run"),
        needles=("...Passed", ")Skipped"),
        merge={
            r"(\S.*?)(?<!\.)\.{3,}+Passed": "Passed:",
            r"(\S.*?)(?<!\.)\.{3,}+(?:\(no files to check\))?Skipped": "Skipped:",
        },
    ),
    Filter(
        "pip", "pip install",
        programs=("pip install", "pip3 install", "pip download"),
        needles=("\nCollecting ", "Requirement already satisfied: ", "Successfully installed "),
        drop=(
            r"\[notice\] (?:A new release of pip is available|To update, run): .*",
        ),
        progress=(
            r" +(?:Downloading|Using cached) \S+(?: \([\d.]+ \w+\))?",
            r"(?:Downloading|Using cached) \S+ \([\d.]+ (?:bytes|[kMG]B)\)",
            r" [━╸╺ -]++[\d.]+/[\d.]+ \w+ .*",
            r"  Obtaining dependency information for .*",
            r" +(?:Installing|Getting|Preparing|Checking|Building) .*(?:: started|'done'|\. done)",
            r"  (?:Created wheel for \S+: filename=|Stored in directory: ).*",
            r"  Attempting uninstall: \S+| +(?:Uninstalling \S+:|Found existing installation: .*)",
            r"(?:Installing|Building wheels for) collected packages: .*",
        ),
        merge={
            r"(?:Collecting |Processing \S*/(?=\S+\.whl))([\w.-]++(?![+:])|\S++).*": "Collected:"
        },
        cut={r"Requirement already satisfied: .* \(from .*": "{} dependencies already satisfied"},
    ),
    Filter(
        "uv", "uv sync, add and pip install",
        programs=("uv sync", "uv add", "uv remove", "uv lock", "uv pip install", "uv pip sync"),
        needles=(" packages in ", " @ file://"),
        progress=(
            r"Downloading [\w.-]+ \([\d.]+[KMG]iB\)| Download(?:ing|ed) [\w.-]+",
            r"(?:   Building|      Built) [\w.-]+(?:==\S+| @ \S+)",
            r"Prepared \d+ packages? in \S+",
        ),
        merge={rf" \{sign} ([\w.-]+==\S+(?: \(from \S+\))?)": f" {sign}" for sign in "+-~"},
    ),
    Filter(
        "poetry", "poetry install and add: the packages share a line",
        programs=("poetry install", "poetry add", "poetry sync", "poetry update"),
        needles=("\nPackage operations: ",),
        merge={r"  - Installing (\S+ \([^()]+\))": "Installing"},
    ),
    Filter(
        "node-packages", "npm, pnpm, yarn, Bun and Deno: installs",
        programs=(
            "npm install", "npm i", "npm ci", "pnpm install", "pnpm i", "pnpm add", "yarn install",
            "yarn add", "bun install", "bun add", "deno install", "deno add",
        ),
        needles=(
            "\nnpm warn", "\nnpm WARN", "\nnpm error", "\nnpm ERR!", "\nnpm notice", "npm fund",
            "Progress: resolved ", "] Resolving packages", "yarn run v", "➤ YN0",
            "\nDownload https://",
        ),
        drop=(
            r"npm (?:error|ERR!|warn|WARN|notice) ?",
            r"npm notice (?:New \w+ version of npm|Changelog:|To update run:|Run npm install) .*",
            r"\d+ packages? (?:is|are) looking for funding|  run `npm fund` for details",
            r"info Visit \S+ for documentation about this command\.|yarn run v1\.\d+\.\d+",
        ),
        progress=(
            r"(?:\S+ +\| )?Progress: resolved \d+, reused \d+, downloaded \d+, added \d+.*",
            r"\[\d/\d\] (?:\S+ +)?(?:Validating|Resolving|Fetching|Linking|Building) [\w. ]+\.\.\.",
            r"➤ YN0000: [┌└] (?:\w+(?:-\w+)? (?:step|validation)|Completed(?: in .*)?)",
            r"\+{5,}+-*+|Resolving dependencies|Resolved, downloaded and extracted \[\d+\]",
        ),
        merge={
            r"➤ YN0013: │ \S+ can't be found in the cache .*": "➤ YN0013: {} packages fetched",
            r"[├└]─ (?=\S+@)(\S++)": "{} packages:",
        },
        cut={
            r"(?:npm (?:warn|WARN)|\s?WARN\s) deprecated (?=\S+@)(\S+): .*": "{} deprecations",
            r"Download https?://\S+": "{} downloads",
            r"Initialize \S+@\d\S*": "{} initialized packages",
        },
    ),
    Filter(
        "apt", "apt and dpkg",
        programs=(
            "apt-get install", "apt-get update", "apt-get upgrade", "apt install", "apt update",
        ),
        needles=("Reading package lists", "\nSetting up ", "\nGet:"),
        drop=(
            r"debconf: (?:delaying package conf|unable to initialize frontend|falling back to).*",
            r"debconf: \((?:No usable dialog|Can't locate Term|This frontend requires|TERM is).*",
            r"WARNING: apt does not have a stable CLI interface\..*",
        ),
        progress=(
            r"Reading (?:package lists|state information)\.\.\.(?: Done)?",
            r"Building dependency tree\.\.\.(?: Done)?",
            r"\(Reading database \.\.\. .*|Extracting templates from packages: \d+%",
            r"Selecting previously unselected package \S+|Preparing to unpack \S+ \.\.\.",
            r"Processing triggers for \S+ \(\S+\) \.\.\.|Preconfiguring packages \.\.\.",
        ),
        merge={
            r"Get:\d+ \S+ .*": "Get: {} files",
            r"Hit:\d+ \S+ .*": "Hit: {} sources",
            r"Waiting for cache lock: .*": "Waiting for cache lock ({} times)",
            r"Unpacking \S+ \(\S+\)(?: over \(\S+\))? \.\.\.": "Unpacking {} packages",
        },
        cut={r"Setting up \S+ \(\S+\) \.\.\.": "versions of {} packages set up"},
    ),
    Filter(
        "downloads", "The progress meters of curl and wget",
        needles=("% Xferd", "K .......... "),
        drop=(
            r"  % Total +% Received +% Xferd +Average Speed +Time +Time +Time +Current",
            r" +Dload +Upload +Total +Spent +Left +Speed",
        ),
        progress=(
            # curl's meter ends in no newline, so a trace, a body or an error may start on its line.
            r" *+\d++(?: ++[\d.]++[kMGT]?){7}(?: ++(?:[\d-]{1,2}(?::[\d-]{2}){1,2}|\d+d \d+h)){3}"
            r" ++[\d.]++[kMGT]?((?:[*{<\[]|curl: ).*)?",
            r"[{}] \[\d+ bytes data\]",
            r" *+\d++K(?> [.,]{1,10}+)++ ++\d++% ++[\d.,]++[KMG]? \S+",
            r" *+\d++K(?> [.,]{8,10}+){4,}+ ++[\d.,]++[KMG]?",
        ),
    ),
    Filter(
        "docker", "docker pull, push and compose: each layer's and container's final state",
        parser="operations.containers:docker",
        programs=("docker pull", "docker push", "docker compose pull", "docker compose down"),
        needles=(" Pull complete", ": Pushed", "\n ---> ", "\n Container "),
    ),
    Filter(
        "docker-tables", "docker ps and images, without padding",
        parser="content.tables",
        programs=(
            "docker ps", "docker images", "docker image ls", "docker container ls",
            "docker compose ps",
        ),
    ),
    Filter(
        "container-logs", "docker logs and kubectl logs, grouped by kind of line",
        parser="content.detect:logs", budget="log",
        programs=("docker logs", "docker compose logs", "kubectl logs"),
    ),
    Filter(
        "kubectl",
        "kubectl apply by outcome, rollouts without the waiting, YAML without bookkeeping",
        parser="operations.containers:kubectl",
        programs=("kubectl apply", "kubectl get", "kubectl describe"),
        needles=(" unchanged\n", " configured\n", " created\n", "rollout to finish: "),
    ),
    Filter(
        "terraform", "terraform and OpenTofu: every resource and known value, without the progress",
        parser="operations.terraform",
        programs=("terraform plan", "tofu plan"),
        needles=(
            "(known after apply)", ": Refreshing state... ", " complete after ",
            "will perform the following actions",
        ),
    ),
    # Searches and listings
    Filter(
        "ls-recursive", "ls -R: one tree in place of a section for each folder",
        parser="files.ls:recursive", budget="listing",
        programs=("ls",),
    ),
    Filter(
        "ls", "ls -l: shared owners, modes and dates said once",
        parser="files.ls", budget="listing",
        programs=("ls",),
        needles=("\n-rw", "\n-r-", "\ndrwx", "\nlrwx"),
    ),
    Filter(
        "tree", "tree: a line for each folder",
        parser="files.trees:folders", budget="listing",
        programs=("tree",),
        needles=(" directories, ", " directory, "),
    ),
    SEARCH,
    Filter(
        "paths", "Lists of paths, with each folder said once",
        parser="files.path_list", budget="listing",
        programs=(
            "ls", "find", "fd", "fdfind", "grep", "rg", "wc", "du", "git ls-files", "git ls-tree",
            "git diff", "git show", "git log", "git grep",
        ),
        needles=("\n./", "\n/Users/", "\n/home/", "\nsrc/"),
    ),
    # Any command's output
    Filter(
        "gh-checks", "Passing checks share a line; every other check keeps its link",
        parser="content.github_actions:checks",
        programs=("gh pr checks",),
        needles=("\tpass\t",),
    ),
    Filter(
        "json", "JSON and JSON Lines: minified, arrays as rows, GitHub's API without its links",
        parser="content.detect:json", budget="json",
        programs=("gh api", "gh pr list", "gh issue list", "gh run list", "gh repo view"),
        needles=('":', "\n[\n", "\n[[", '\n["', "0,", "1,"),
    ),
    Filter(
        "gh-text",
        "Pull requests, issues and comments without empty fields, badges and bots' boilerplate",
        parser="content.detect:github_text",
        programs=("gh pr view", "gh issue view", "gh release view", "gh api"),
        needles=("<!-- ", "<details>", "\nassociation:\t", "\nstate:\t"),
    ),
    Filter(
        "html", "A fetched web page as text, with its headings, links and forms",
        parser="content.detect:web_page",
        needles=("<html", "<!DOCTYPE html", "<!doctype html", "<HTML"),
    ),
    Filter(
        "snapshot", "Playwright's page snapshots without empty wrappers and repeated labels",
        parser="content.snapshots",
        needles=(" [ref=",),
    ),
    Filter(
        "logs", "Logs: common kinds of line are counted; rare events, failures and the end stay",
        parser="content.detect:logs", budget="log",
        programs=("journalctl", "dmesg"),
        needles=(
            "INFO", "WARN", "ERROR", "DEBUG", " LOG", " INF", " DBG", "level=", "info", "[notice]",
            " HTTP/1.", " HTTP/2", "]: ", ".go:", ":00 ", ":01 ", ":00] ", ":01] ", "\nts=",
            "\ntime=",
        ),
    ),
    Filter(
        "base64", "Long runs of base64 become a count",
        parser="content.text:base64",
        needles=("\n",),
    ),
    Filter(
        "tables", "Tables without padding and borders",
        parser="content.tables",
        needles=("   ", "-+-", "│"),
    ),
    Filter(
        "same-lines",
        "A line or block that is printed many times running is shown once, with a count",
        parser="content.text:same_lines",
        needles=("\n",),
    ),
    Filter(
        "long-strings",
        "A long path, URL, id or phrase that recurs is spelled out once and given a name",
        parser="content.text:long_strings",
        needles=("\n",),
    ),
)
# fmt: on


def filtered(output: Output) -> tuple[list[str], bool]:
    """Filter lines that came wrapped, as in a CI log. Also says whether anything was cut."""
    # Runs of lines, and whether a filter has claimed each.
    pieces = [(output.lines, False)]
    text = "\n" + "\n".join(output.lines)
    cut = False
    for row in TABLE:
        if row.name.startswith("gh-") or not any(n in text for n in row.needles):
            continue
        offered, pieces = pieces, []
        for lines, claimed in offered:
            part = Output(lines, (), None, output.may_cut, output.budget)
            done = 0
            for span in row.compact(part) if lines and not claimed else ():
                pieces += [(lines[done : span.start], False), (span.lines, True)]
                done, cut = span.end, cut or span.cut
            pieces.append((lines[done:], claimed))
    return [line for lines, _ in pieces for line in lines], cut
