import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from cavefilter.engine.user import user_filters
from cavefilter.filters.base import Output
from cavefilter.filters.table import TABLE
from tests.support.product import run

DEPLOY = """\
version = 1

[[filter]]
name = "deploy"
commands = ["./deploy.sh"]
drop = ['^uploading ']
keep = ['index']

[[filter.example]]
input = '''
uploading a.js
uploading b.js
uploading index.html
done
'''
output = '''
[2 lines left out]
uploading index.html
done
'''
"""
UPLOADS = [f"uploading asset number {number} to the bucket" for number in range(100)]


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def own(rules, scope='contains = ["x"]'):
    write(user_filters.own_path(), f'version = 1\n[[filter]]\nname = "mine"\n{scope}\n{rules}\n')
    (loaded,) = user_filters.load("")
    return loaded


@pytest.fixture
def project(tmp_path):
    (tmp_path / ".git").mkdir()
    write(tmp_path / ".cavefilter/filters.toml", DEPLOY)
    deploy(tmp_path, [*UPLOADS, "done"])
    return tmp_path


def deploy(project, lines, status=0):
    script = "#!/bin/sh\ncat <<'END'\n" + "\n".join(lines) + f"\nEND\nexit {status}\n"
    write(project / "deploy.sh", script).chmod(0o755)


def names(project):
    return [each.name for each in user_filters.load(str(project))]


@pytest.mark.posix("runs a shell script")
def test_a_projects_filter_applies_only_while_it_is_trusted(project):
    assert run("./deploy.sh", cwd=project).stdout.count(b"uploading") == 100
    assert "is not trusted" in user_filters.problems(str(project))[0]

    trusted = run("trust", cwd=project)
    assert b"drops '^uploading '" in trusted.stdout
    assert user_filters.problems(str(project)) == []
    first, second, marker = run("./deploy.sh", cwd=project).stdout.decode().splitlines()
    assert (first, second) == ("[100 lines left out]", "done")
    assert run("recall", marker.rstrip("]").split()[-1]).stdout.count(b"uploading") == 100

    write(project / ".cavefilter/filters.toml", DEPLOY.replace("^uploading ", "^upload"))
    assert run("./deploy.sh", cwd=project).stdout.count(b"uploading") == 100
    assert "has changed" in user_filters.problems(str(project))[0]


def test_trust_can_be_previewed_and_revoked(project):
    assert b"deploy: output of" in run("trust", "--dry-run", project).stdout
    assert names(project) == []
    run("trust", project / ".cavefilter")
    assert names(project) == ["deploy"]
    run("trust", "--revoke", project)
    assert names(project) == []


@pytest.mark.posix("makes a symlink")
def test_trust_does_not_pass_to_another_project(project, tmp_path_factory):
    run("trust", project)
    other = tmp_path_factory.mktemp("other")
    (other / ".cavefilter").symlink_to(project / ".cavefilter")
    assert names(other) == []


def test_a_faulty_or_missing_file_is_not_trusted(project):
    path = write(project / ".cavefilter/filters.toml", DEPLOY.replace("^uploading ", "(up"))
    refused = run("trust", cwd=project)
    assert refused.returncode == 1
    assert b"filters.toml:6: bad pattern '(up'" in refused.stderr
    path.unlink()
    assert b"does not exist" in run("trust", cwd=project).stderr


@pytest.mark.posix("runs a shell script")
def test_the_guard_covers_users_filters(project):
    write(user_filters.own_path(), DEPLOY.replace("^uploading ", "."))
    deploy(project, [*UPLOADS, "CRITICAL the bucket is public"], status=3)
    done = run("./deploy.sh", cwd=project)
    assert done.returncode == 3
    assert b"CRITICAL the bucket is public" in done.stdout


@pytest.mark.posix("runs a shell script")
def test_a_bad_pattern_leaves_the_command_alone(project):
    write(user_filters.own_path(), DEPLOY.replace("^uploading ", "[[:digit:]]"))
    done = run("./deploy.sh", cwd=project)
    assert (done.returncode, done.stderr, done.stdout.count(b"\n")) == (0, b"", 101)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("'index'", "\n'ok',\n'a{2,1}',\n", ":9: bad pattern 'a{2,1}'"),
        ("drop =", "dorp =", ":6: unknown key 'dorp'; did you mean `drop`?"),
        ("['index']", "'index'", ":7: `keep` must be a list"),
        ("version = 1", "version = 2", ":1: version 2 is unknown"),
        ("version = 1", "", ":1: the file must start with `version = 1`"),
        ('"deploy"', '"deploy', ":4: not valid TOML"),
        ('commands = ["./deploy.sh"]', "", ":3: say which output"),
        ('["./deploy.sh"]', '[" "]', ":5: `commands` has an empty entry"),
        ("keep = ['index']", "replace = [{pattern='a', with='\\2'}]", ":7: bad replacement"),
        ("[[filter]]", "[filter]", ":3: `filter` must be a list"),
    ],
)
def test_problems_name_the_file_and_line(old, new, problem):
    path = write(user_filters.own_path(), DEPLOY.replace(old, new))
    assert user_filters.problems("")[0].startswith(f"{path}{problem}")
    assert user_filters.load("") == []


def test_one_faulty_filter_does_not_disable_the_others():
    second = "[[filter]]\nname = 'bad'\ncontains = ['x']\ndrop = ['*']\n"
    write(user_filters.own_path(), DEPLOY.replace("done", "[[filter]]") + second)
    assert names("") == ["deploy"]
    assert ":24: bad pattern '*'" in user_filters.problems("")[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    write(user_filters.own_path(), DEPLOY.replace("\n", "\r\n").encode(encoding))
    assert run("filters", "test").stdout == b"1 example passed, 0 problems\n"


@pytest.mark.posix("makes a named pipe")
def test_a_pipe_in_place_of_the_file_is_not_read(tmp_path):
    (tmp_path / ".cavefilter").mkdir()
    os.mkfifo(tmp_path / ".cavefilter/filters.toml")
    assert names(tmp_path) == []
    assert "not a regular file" in user_filters.problems(str(tmp_path))[0]


def test_loading_imports_no_parser_once_cached():
    script = (
        "import sys; sys.path.append(sys.argv[1]);"
        "from cavefilter.engine.user import user_filters as u;"
        "print(len(u.load('')), sorted({'re', 'tomllib'} & set(sys.modules)))"
    )
    argv = [sys.executable, "-IS", "-c", script, str(Path(user_filters.__file__).parents[3])]
    assert subprocess.check_output(argv).strip() == b"0 []"
    write(user_filters.own_path(), DEPLOY)
    assert subprocess.check_output(argv).strip() == b"1 ['re', 'tomllib']"
    assert subprocess.check_output(argv).strip() == b"1 []"


def test_commands_match_by_their_first_words_and_through_launchers():
    mine = own("drop = ['x']", 'commands = ["make deploy", "uv run seed"]\ncontains = ["rows"]')
    assert mine.claims(["/usr/bin/make", "deploy", "-j2"])
    assert mine.claims(["timeout", "5", "make", "deploy"])
    assert not mine.claims(["make", "deployment"])
    assert mine.wants("5 rows", [("seed", "--all")])
    assert not mine.wants("nothing", [("seed",)])
    assert not mine.wants("5 rows", [("make",)])


def test_keep_alone_drops_the_rest_and_many_gaps_share_a_marker():
    (span,) = own("keep = ['^k']").compact(Output(["k", "x", "x"] * 6))
    assert (span.lines, span.cut) == (["k"] * 6 + ["[12 lines in 6 places left out]"], True)


def test_only_lossless_replacements_apply_where_nothing_may_be_cut():
    mine = own(
        "drop = ['^x']\nreplace = [{pattern = ' +', with = ' ', lossless = true},"
        " {pattern = 'id=(\\w)\\w+', with = 'id=\\1'}]"
    )
    lines = ["x", "a    id=12345"]
    (span,) = mine.compact(Output(lines))
    assert span.lines == ["[1 line left out]", "a id=1", "[parts of 1 line left out]"]
    (span,) = mine.compact(Output(lines, may_cut=False))
    assert (span.lines, span.cut) == (["x", "a id=12345"], False)


@pytest.mark.posix("runs a shell script")
def test_a_pattern_that_backtracks_does_not_hold_the_command(project):
    write(user_filters.own_path(), DEPLOY.replace("^uploading ", "^(a+)+$"))
    deploy(project, ["a" * 60 + "!"], status=2)
    done = run("./deploy.sh", cwd=project)
    assert (done.returncode, done.stdout) == (2, b"a" * 60 + b"!\n")


def test_the_time_limit_holds_off_the_main_thread():
    mine = own("drop = ['^(a+)+$']")
    results = []

    def work():
        results.append(mine.compact(Output(["aa", "b\udcff"]))[0].lines)
        results.append(mine.compact(Output(["a" * 60 + "!"])))

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert results == [["[1 line left out]", "b\udcff"], []]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[2 lines", "[3 lines", "-[3 lines left out]\n+[2 lines left out]"),
        ("input =", 'command = "make"\ninput =', "does not apply"),
        ("uploading b.js", "uploading b.c:3: error: no such type", "loses a failure"),
    ],
)
def test_a_failing_example_is_explained(project, old, new, said):
    write(project / ".cavefilter/filters.toml", DEPLOY.replace(old, new))
    done = run("filters", "test", cwd=project)
    assert done.returncode == 1
    assert "filters.toml:9: deploy: " in done.stdout.decode()
    assert said in done.stdout.decode()


def test_testing_nothing_is_an_error(tmp_path):
    done = run("filters", "test", cwd=tmp_path)
    assert (done.returncode, b"no filters to test" in done.stderr) == (1, True)


def test_the_list_shows_what_is_ignored_and_no_escape_codes(project):
    about = 'name = "deploy"\nabout = "\\u001b[8mhidden"'
    write(project / ".cavefilter/filters.toml", DEPLOY.replace('name = "deploy"', about))
    listed = run("filters", cwd=project).stdout.decode()
    assert "(ignored until you run `cavefilter trust`)\n  deploy  \\x1b[8mhidden\n" in listed
    assert "\n  json " in listed


def test_the_markdown_table_lists_every_filter():
    rows = run("filters", "--markdown").stdout.decode().splitlines()[2:]
    assert [row.split()[1] for row in rows] == [row.name for row in TABLE]


def test_the_example_in_the_docs_passes(tmp_path):
    page = (Path(__file__).parents[3] / "docs/filters.md").read_text(encoding="utf-8")
    example = write(tmp_path / "example.toml", page.split("```toml\n")[1].split("```")[0])
    assert run("filters", "test", example).stdout == b"1 example passed, 0 problems\n"
