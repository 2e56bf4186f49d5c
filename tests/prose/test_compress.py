import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from cavefilter.commands.prose import compress_command
from cavefilter.prose.compress import Refused, files
from tests.prose.sample import COMPRESSED, ORIGINAL, shorter
from tests.prose.scripted_api import serve
from tests.prose.test_masks import documents
from tests.support.product import CAVEFILTER, QUOTED_PYTHON, run


@pytest.fixture(autouse=True)
def api(monkeypatch):
    with serve(shorter) as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


def shorten(instructions, message):
    return shorter(message)


def compress(*args, **options):
    args = ["--engine", "claude", *args]
    return CliRunner().invoke(
        compress_command, list(map(str, args)), catch_exceptions=False, **options
    )


def saved_versions():
    return [path.read_bytes().decode() for path in sorted(files.backups_folder().rglob("*.bak"))]


def editor(tmp_path, old, new):
    """An $EDITOR that replaces `old`, and fails if the text that it is given lacks it."""
    script = tmp_path / "editor.py"
    script.write_text(
        "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\ntext = file.read_bytes()\n"
        f"assert {old!r} in text\nfile.write_bytes(text.replace({old!r}, {new!r}))\n"
    )
    return {"VISUAL": f"{QUOTED_PYTHON} {shlex.quote(str(script))}"}


@pytest.mark.posix("locales and modes")
def test_compress_and_restore_under_an_ascii_locale(notes):
    done = run("compress", "--engine=claude", notes, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert done.returncode == 0
    assert notes.read_bytes() == COMPRESSED.encode()
    assert os.listdir(notes.parent) == ["CLAUDE.md"]
    backup = Path(done.stdout.decode().partition("original: ")[2].strip())
    assert backup.read_bytes() == ORIGINAL.encode()
    assert backup.stat().st_mode & 0o077 == 0
    assert run("compress", "--restore", notes).returncode == 0
    assert notes.read_bytes() == ORIGINAL.encode()


VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n\n", "\r\n\n"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip("\n"),
    "leading blank lines": lambda text: "\n\n" + text,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "tabs": lambda text: text.replace("\n    ", "\n\t"),
    "stars": lambda text: text.replace("\n- ", "\n* "),
    "tildes": lambda text: text.replace("```", "~~~~"),
    "curly quotes": lambda text: text.replace('"the disk is full"', "“the disk is full”"),
}


@pytest.mark.parametrize("vary", VARIANTS.values(), ids=VARIANTS)
def test_ordinary_variants_stay_as_they_were_saved(notes, vary):
    notes.write_bytes(vary(ORIGINAL).encode())
    assert compress(notes).exit_code == 0
    assert notes.read_bytes() == vary(COMPRESSED).encode()


@settings(max_examples=25)
@given(documents, st.sampled_from(["", "\ufeff"]))
def test_restore_gives_the_bytes_back(notes, text, bom):
    content = f"{bom}Please run the tests.\n\n{text}".encode()
    notes.write_bytes(content)
    assert files.compress(notes, shorten).after == notes.read_bytes() != content
    assert files.restore(notes) is None
    assert notes.read_bytes() == content


@pytest.mark.posix("modes and symlinks")
def test_mode_and_symlink_are_kept(notes, tmp_path):
    notes.chmod(0o664)
    link = tmp_path / "AGENTS.md"
    link.symlink_to(notes.name)
    assert compress(link).exit_code == 0
    assert (link.is_symlink(), notes.stat().st_mode & 0o777) == (True, 0o664)
    assert notes.read_bytes() == COMPRESSED.encode()
    assert compress("--restore", notes).exit_code == 0
    assert link.read_bytes() == ORIGINAL.encode()


def test_files_with_the_same_name_have_their_own_backups(tmp_path):
    paths = [tmp_path / owner / "app" / "CLAUDE.md" for owner in ("one", "two")]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        path.write_text(f"Please run the tests {index}.\n")
    compress(*paths)
    compress("--restore", *paths)
    assert [path.read_text() for path in paths] == [f"Please run the tests {n}.\n" for n in "01"]


def test_a_dry_run_writes_nothing(notes, home):
    preview = compress("--dry-run", notes, color=True)
    assert "\x1b[31m\x1b[7mPlease make sure to run\x1b[0m" in preview.output
    assert re.search(r"\d+ -> \d+ \w+ tokens", preview.output)
    assert "\n+Run the tests with" in compress("--dry-run", notes).output
    assert (notes.read_bytes(), os.listdir(home)) == (ORIGINAL.encode(), [])


def test_the_diff_does_not_pass_escape_codes_on(notes):
    notes.write_text("Please run it. Use \x1b]0;title\x07 now.\n")
    assert "Run it. Use \\x1b]0;title\\x07 now." in compress("--dry-run", notes).output


@pytest.mark.parametrize("compress_again", [False, True])
def test_restore_gives_the_first_original_and_saves_later_edits(notes, compress_again):
    compress(notes)
    assert "nothing to shorten" in compress(notes).output
    notes.write_bytes(f"{COMPRESSED}\nAlways rebase the branch.\n".encode())
    if compress_again:
        compress(notes)
    saved = compress("--restore", notes).output.partition("saved as ")[2].strip()
    assert notes.read_bytes() == ORIGINAL.encode()
    assert Path(saved).read_bytes().endswith(b"Always rebase the branch.\n")


def test_restore_brings_back_a_deleted_file(notes):
    compress(notes)
    notes.unlink()
    assert compress("--restore", notes).exit_code == 0
    assert notes.read_bytes() == ORIGINAL.encode()


def test_restore_refuses_a_missing_or_damaged_backup(notes):
    assert "no backup" in compress("--restore", notes).stderr
    files.compress(notes, shorten).backup.write_text("Half")
    assert "damaged" in compress("--restore", notes).stderr
    assert notes.read_bytes() == COMPRESSED.encode()


def test_edit_opens_the_readable_text(notes, tmp_path):
    compress(notes)
    result = compress("--edit", notes, env=editor(tmp_path, b"run the tests", b"run the checks"))
    assert result.exit_code == 0
    assert notes.read_bytes().decode() == COMPRESSED.replace("tests", "checks")
    compress("--restore", notes)
    assert notes.read_bytes().decode() == ORIGINAL.replace("tests", "checks")
    assert saved_versions()[0] == ORIGINAL


def test_an_edit_that_cannot_be_compressed_is_saved(notes, tmp_path):
    result = compress("--edit", notes, env=editor(tmp_path, b"Never", b"N\xe9ver"))
    assert (result.exit_code, notes.read_bytes()) == (1, ORIGINAL.encode())
    assert b"N\xe9ver" in Path(result.stderr.partition("saved as ")[2].strip()).read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("app.py", b"# the code\n", "code"),
        ("settings.json", b"{}", "configuration"),
        ("requirements-dev.txt", b"# the tools\npytest\n", "configuration"),
        ("Makefile", b"all:\n\techo the end\n", "configuration"),
        ("deploy", b"#!/bin/sh\necho the end\n", "content"),
        ("data", b'{"the": "a value"}', "content"),
        ("conf", b"name: the app\nport: 80\nhost: example.com\n", "content"),
        ("tool", b"import os\nx = 1\nprint(x)\n", "content"),
        (".env", b"KEY=the value\n", "secrets"),
        ("api-keys.md", b"Use the key.\n", "secrets"),
        (".ssh/notes.md", b"Use the key.\n", "secrets"),
        ("notes.md", b"Use the key.\n-----BEGIN RSA PRIVATE KEY-----\n", "private key"),
        ("CLAUDE.original.md", b"Run the tests.\n", "backup"),
        ("CLAUDE.md.bak", b"Run the tests.\n", "backup"),
        ("big.md", b"Run the tests.\n" * 34_000, "500 kB"),
        ("latin.md", b"Run the tests.\nThe caf\xe9.\n", "line 2: not UTF-8"),
        ("wide.md", "Run the tests.\n".encode("utf-16"), "UTF-16"),
        ("binary.md", b"Run the\0tests.\n", "NUL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_touch_nothing(tmp_path, home, api, name, content, reason):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    result = compress(path)
    assert result.exit_code == 1
    assert reason in result.stderr.partition("refused")[2]
    assert (path.read_bytes(), os.listdir(home), api.requests) == (content, [], [])


@pytest.mark.posix("a fifo and a symlink")
def test_one_bad_file_does_not_stop_the_others(notes, tmp_path):
    (tmp_path / "app.py").write_text("# Run the tests.\n")
    (tmp_path / "link.md").symlink_to("app.py")
    (tmp_path / "TODO").write_text("Please run the login page.\n")
    os.mkfifo(tmp_path / "pipe.md")
    (tmp_path / "one.md").write_text("Run the tests.\n")
    os.link(tmp_path / "one.md", tmp_path / "two.md")
    names = ("gone.md", ".", "link.md", "pipe.md", "two.md", "TODO")
    result = compress(*(tmp_path / name for name in names), notes)
    assert (result.exit_code, result.stderr.count("refused")) == (1, 5)
    assert (tmp_path / "TODO").read_text() == "Run the login page.\n"
    assert notes.read_bytes() == COMPRESSED.encode()


def test_a_closed_pipe_is_not_reported_as_a_refusal(notes):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("compress", "--engine=claude", notes, stdout=writer)
    os.close(writer)
    assert (b"refused" in done.stderr, notes.read_bytes()) == (False, COMPRESSED.encode())


def test_no_backup_means_no_write(notes, home):
    (home / ".local").write_text("in the way")
    assert compress(notes).exit_code == 1
    assert notes.read_bytes() == ORIGINAL.encode()


def test_a_change_made_while_the_engine_runs_wins(notes):
    def slow(*question):
        notes.write_text("Newer.\n")
        return shorten(*question)

    with pytest.raises(Refused, match="another program"):
        files.compress(notes, slow)
    assert notes.read_text() == "Newer.\n"


KILLED_AT_RENAME = """
import os, signal, sys
from pathlib import Path
from cavefilter.prose.compress import files
from tests.prose.sample import shorter

renames = []

def kill(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".tmp"):
        renames.append(arguments)
        if len(renames) == int(sys.argv[2]):
            os.truncate(arguments[0], 10)
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
files.compress(Path(sys.argv[1]), lambda instructions, message: shorter(message))
"""


@pytest.mark.parametrize("step", [1, 2, 3, 4], ids=["backup", "copy", "record", "file"])
@pytest.mark.posix("SIGKILL")
def test_a_kill_during_any_write_loses_nothing(notes, step):
    argv = [sys.executable, "-c", KILLED_AT_RENAME, notes, str(step)]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2])
    assert (done.returncode, notes.read_bytes()) == (-signal.SIGKILL, ORIGINAL.encode())
    assert compress(notes).exit_code == 0
    assert (notes.read_bytes(), os.listdir(notes.parent)) == (COMPRESSED.encode(), ["CLAUDE.md"])
    compress("--restore", notes)
    assert notes.read_bytes() == ORIGINAL.encode()


def test_two_runs_at_once_take_turns(notes):
    with files.Backups(notes.resolve()).lock():
        argv = [CAVEFILTER, "compress", "--engine=claude", notes]
        runs = [subprocess.Popen(argv, stdout=subprocess.PIPE) for _ in range(2)]
        with pytest.raises(subprocess.TimeoutExpired):
            runs[0].wait(1.5)
    outputs = [process.communicate()[0] for process in runs]
    assert [process.returncode for process in runs] == [0, 0]
    assert sorted(b"nothing to shorten" in output for output in outputs) == [False, True]
    assert saved_versions() == [ORIGINAL, COMPRESSED]


@pytest.mark.parametrize("args", [("--edit", "--restore"), ("--check",), ("--engine", "offline")])
def test_options_that_conflict_or_are_gone(notes, args):
    assert compress(*args, notes).exit_code == 2


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--edit"], ["--model", "haiku"]], ids=str)
def test_nothing_is_sent_without_agreement(notes, api, flags):
    result = CliRunner().invoke(compress_command, [*flags, str(notes)], input="y\n")
    assert (result.exit_code, api.requests, notes.read_bytes()) == (1, [], ORIGINAL.encode())
    assert "--engine claude" in result.stderr


@pytest.mark.posix("needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "agrees"), [(b"y\n", True), (b"n\n", False), (b"\n", False)])
def test_a_person_is_asked(notes, api, answer, agrees):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    done = subprocess.run([CAVEFILTER, "compress", notes], stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert f"Send {notes}?".encode() in done.stderr
    assert (done.returncode == 0, bool(api.requests)) == (agrees, agrees)
    assert notes.read_bytes() == (COMPRESSED if agrees else ORIGINAL).encode()


def test_a_backup_of_the_offline_engine_restores_without_a_model(notes, monkeypatch):
    backups = files.Backups(notes.resolve())
    with backups.lock():
        original = backups.save(ORIGINAL.encode(), "original").name
        written = backups.save(COMPRESSED.encode(), "compressed").name
        backups.set_record(files.Record(original, original, written, "offline"))
    notes.write_bytes(COMPRESSED.encode())
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = CliRunner().invoke(compress_command, ["--restore", str(notes)], env={"PATH": ""})
    assert (result.exit_code, notes.read_bytes()) == (0, ORIGINAL.encode())
