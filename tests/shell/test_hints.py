import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.config import Config
from cavefilter.engine.filtering import choice
from cavefilter.model.call import Call
from cavefilter.shell import hints
from cavefilter.shell.hints import pipelines


def hint(command):
    return hints.hint_for(Call("hook", command=command))


@pytest.mark.parametrize(
    "command",
    [
        "pytest -v",
        "python3.12 -W error -m pytest -v",
        ".venv/bin/pytest -v",
        "uv run --with x --frozen pytest -v",
        "uv --project api run python -m pytest -v",
        "poetry run pytest -v",
        "A=1 timeout -k 5 60 env -u B C=2 pytest -v 2>&1",
        "cd 'a b' && pytest -v",
        "mise exec python@3.12 -- pytest -v",
        "bash -c 'cd x; pytest -v'",
        "for n in 1 2; do pytest \\\n -v; done # twice",
        "npx --yes pytest@8 -v",
    ],
)
def test_launchers_are_seen_through(command):
    assert hints.commands_in(command) == [("pytest", "-v")]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("TOKEN=abc123 git -C sub --no-pager status -s", "git status"),
        ("echo start; go test ./... | tail", "go test"),
        ("git secret-alias", "git"),
        ("make secret-target", "make"),
        ("pnpm --filter web exec vitest run", "vitest"),
        ("'$(cat secret) x'", "other"),
        ("cat > f <<'EOF'\ngit log\nEOF\nls", "cat"),
        ("", "other"),
    ],
)
def test_names_hold_no_arguments(command, name):
    assert hints.name_of(hints.commands_in(command)) == name


@pytest.mark.parametrize(
    "command",
    [
        "cat a.json",
        "cat < a.json",
        "bash -euo pipefail -c 'cat a.json'",
        "bash --login -xc -- 'cat a.json'",
        "eval 'cat a.json'",
        "busybox cat a.json",
        'echo "$(cat a.json)"',
        'text=$(head -50 a.json); printf %s "$text"',
        "PATH+=:/opt/bin cat a.json",
        "sudo /opt/arch=x86/cat a.json",
        "sed -n '1,50p' a.html",
        "head -n 40 a.c",
        "cd x && nl -ba a.py | sed -n 5,9p",
        "git show HEAD~2:a.json | head",
        "git -C x cat-file -p 1a2b3c",
        "echo '== a =='; cat a.txt; echo; tail -5 b.txt",
        "for f in *.json; do cat $f; done",
        "find . -name '*.json' -exec cat {} +",
        "find . -name '*.json' | xargs cat",
        "git ls-files | xargs head -20",
        "docker exec app cat /etc/app.json",
        "gh api repos/o/r/contents/a.json --jq .content | base64 -d",
    ],
)
def test_views(command):
    assert hint(command).only_views


@pytest.mark.parametrize(
    "command",
    [
        "cat build.log",
        "tail -50 /var/log/syslog",
        "git show HEAD | head -50",
        "cat a.json | jq .",
        "make | cat",
        "ls | sed 's/a/b/'",
        "git show --format=%h:%s HEAD",
        "ls | awk -F , '{print $1}'",
        "make | head -c 10k",
    ],
)
def test_not_views(command):
    assert hint(command).viewed is None


@pytest.mark.parametrize(
    ("command", "claimed"),
    [
        ("git status", True),
        ("make test", True),
        ("npm run lint", True),
        (".venv/bin/python -m pytest", True),
        ("git show HEAD:a.py", False),
        ("git log", False),
        ("cat a.py", False),
        ("some-unknown-tool", False),
        ("npm run dev", False),
    ],
)
def test_claims(command, claimed, tmp_path):
    assert (
        choice.claims(command.split(), Config({"exclude": ["git log"]}), str(tmp_path)) is claimed
    )


@given(st.text(st.sampled_from([*"ab -|&;<>()$`'\"\\\n#=2{}"])))
def test_any_text_gives_a_hint(text):
    assert all(hints.commands_in(text))


@pytest.mark.parametrize(
    "start", ['echo ${A:-"x"};', "x=$(case a in a) b;; esac)\n", "(( n = 'a' )) &&"]
)
def test_a_view_is_found_after_syntax_that_the_lexer_refuses(start):
    assert pipelines(f"{start} cat a.py")[-1][0].words == ["cat", "a.py"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("uvx --default-index https://TOKEN@host tool", "tool"),
        ("uvx --some-new-option https://TOKEN@host tool", "uvx"),
        ("uv run --publish-token TOKEN tool", "uv run"),
        ("uv run --frozen --python=3.12 tool", "tool"),
        ("uv run --some-new-switch pytest", "pytest"),
        ("uvx git+https://TOKEN@host", "uvx"),
        ("npx --otp TOKEN tool", "npx"),
        ("sudo -Ep TOKEN tool", "sudo"),
        ("timeout --new 9 TOKEN tool", "timeout"),
        ("time -f TOKEN tool", "tool"),
        ("env my.key=/a/TOKEN tool", "env"),
        ("KEY+=a/TOKEN tool", "tool"),
        ("bash deploy.sh -c TOKEN", "bash"),
        ("KEYS[0]=a/TOKEN tool", "tool"),
        ("my.key=/a/TOKEN tool", "other"),
        ("https://TOKEN@host", "other"),
        ("python3 - -m TOKEN < script.py", "python"),
        ('echo ${A:-"x"} --password "a;TOKEN x"; true', "other"),
        ("case $a in\n TOKEN) tool;; esac", "other"),
    ],
)
def test_a_name_never_comes_from_an_options_value(command, name):
    assert hint(command).name == name


def test_a_file_that_only_becomes_an_argument_is_not_viewed():
    assert hint('echo start; curl -H "$(cat header.txt)" localhost').viewed is None


def test_a_view_is_found_behind_an_unknown_option():
    assert hint("sudo --new value cat a.json").only_views


def powershell(command):
    return hints.hint_for(Call("hook", command=command, is_powershell=True))


@pytest.mark.parametrize(
    ("command", "argv"),
    [
        (
            r"Set-Location 'C:\a b'; $env:CI = 1; .\.venv\Scripts\PYTEST.EXE -v 2>&1",
            ("pytest", "-v"),
        ),
        (r"& 'C:\Program Files\Git\git.exe' diff src\a.py", ("git", "diff", r"src\a.py")),
        ("npm `\r\n test # all\r\n", ("npm", "test")),
        ("cd a; if ($?) { go test }", ("go", "test")),
        ("pwsh -NoProfile -Command 'git status'", ("git", "status")),
    ],
)
def test_powershell_commands_are_hints(command, argv):
    assert powershell(command).commands == [argv]


@pytest.mark.parametrize(
    "command",
    [
        r"Get-Content C:\src\a.json",
        "GC -Raw -LiteralPath 'a b.json'",
        "type a.json; Write-Host done",
        "cat a.log,b.json",
        "Get-Content a.json |\n Select-Object -Skip 5 | ForEach-Object { $_ }",
        "Get-Content a.json | more.com",
        "(Get-Content a.json)[5..90]",
        "$t=gc a.json; $t",
        "$old = git show HEAD:a.json; Write-Output $old",
        "Get-ChildItem *.json | Get-Content",
        r"Microsoft.PowerShell.Management\Get-Content a.json",
        "git show HEAD:a.json | Select-Object -First 90",
        "cmd /c type a.json",
        "[IO.File]::ReadAllText('a.json')",
        r"${C:\a.json}",
        "tool 'never closed",
    ],
)
def test_powershell_views_and_unknown_syntax_stay_exact(command):
    assert powershell(command).only_views


@pytest.mark.parametrize(
    "command", ["Get-Content build.log -Tail 50", "npm test | select -Last 9", "rg --type py x"]
)
def test_not_powershell_views(command):
    assert powershell(command).viewed is None


def test_powershell_started_from_another_shell_can_view_a_file():
    assert hints.hint_of_argv(["powershell.exe", "-Command", "Get-Content a.json"]).only_views


@pytest.mark.parametrize(
    "command", ["$h = @{a = 1; TOKEN = 2}", "$a = (1) TOKEN", "$k = 'a;TOKEN'"]
)
def test_no_powershell_value_is_a_name(command):
    assert powershell(command).name == "other"


@given(st.text(st.sampled_from([*"ab -|&;<>()$@`'\"\\\n#=2{}"])))
def test_any_powershell_text_gives_a_hint(text):
    assert all(powershell(text).commands)
