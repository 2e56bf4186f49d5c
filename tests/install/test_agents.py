"""`init`, `uninstall` and `doctor` with several agents."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.base import splice
from tests.install.test_init import files_in, objects
from tests.support.product import git

OTHERS = ["--agent", "keyed", "--agent", "remarked", "--agent", "plugged"]
REMARKED = {
    "everywhere": '// top\n{\n  /* a */ "url": "http://x/*", // why\n  "b": [1] // end\n}\n// eof',
    "only a comment": "{\n  // nothing yet\n}\n",
    "in the hooks": '{\n  "hooks": {\n    "After": [\n      {"hooks": []} // mine\n    ]\n  }\n}',
    "crlf": '{\r\n  "a": 1 // one\r\n}\r\n',
}
CONFIGS = {
    "other keys": '# mine\nmodel = "x"  # why\n\n[features]\nweb = true\n',
    "own list": '[features.mode]\ndirect = ["mine"]\n',
    "inline": "features = { web = true }\n",
    "dotted": "features.web = true\n",
    "bom and crlf": '\ufeffmodel = "x"\r\n',
}


def cli(*args, status=0):
    argv = [sys.executable, "-P", Path(__file__).with_name("stand_ins.py"), *args]
    env = {**os.environ, "PATH": os.defpath}
    done = subprocess.run(argv, capture_output=True, text=True, env=env, timeout=120)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done
    return done.stdout + done.stderr


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_a_bare_init_mentions_the_others_and_all_sets_up_those_found(home):
    write(home / ".keyed/config.toml", "")
    said = cli("init")
    assert "`cavefilter init --agent keyed`" in said and "plugged" not in said
    assert not (home / ".keyed/hooks.json").exists()
    said = cli("init", "--agent", "all")
    assert "Trust the hook." in said and "Scripts are not compacted." in said
    assert (home / ".keyed/hooks.json").exists() and not (home / ".plugged").exists()
    assert (home / ".keyed/config.toml").read_text() == ""
    assert "keyed" not in cli("init")


def test_doctor_checks_those_that_have_the_hooks(home):
    cli("init", "--agent", "keyed", "--agent", "plugged")
    said = cli("doctor")
    assert "keyed works" in said and "plugged works" in said and "Claude" not in said
    assert "note Scripts are not compacted." in said
    assert "Run `cavefilter init --agent remarked`" in cli("doctor", "--agent=remarked", status=1)


def test_the_launcher_stays_while_any_agent_needs_it(home, launcher):
    cli("init", "--agent", "claude", *OTHERS)
    cli("uninstall", "--agent", "claude", "--agent", "keyed", "--agent", "remarked")
    assert launcher.exists()
    installed = files_in(home)
    assert "Would remove the launcher" in cli("uninstall", "--dry-run")
    assert files_in(home) == installed
    cli("uninstall")
    assert {path.parent.name for path in files_in(home)} == {"backups"}


def test_one_agents_broken_file_holds_up_no_other(home):
    broken = write(home / ".remarked/settings.json", '{"a": 1, // why\n}')
    assert "trailing comma" in cli("init", *OTHERS, status=1)
    assert (home / ".plugged/plugins/cavefilter.js").exists()
    cli("uninstall")
    assert broken.read_text() == '{"a": 1, // why\n}'
    assert not (home / ".plugged/plugins").exists()


@pytest.mark.parametrize("form", REMARKED)
def test_comments_stay_in_place_even_if_the_file_is_edited_later(home, form):
    path = write(home / ".remarked/settings.json", REMARKED[form])
    cli("init", "--agent", "remarked")
    text = path.read_bytes().decode()
    assert "hook remarked" in str(json.loads(splice.uncommented(text))["hooks"]["After"])
    write(path, text + "\n")
    cli("uninstall")
    assert path.read_bytes().decode() == REMARKED[form] + "\n"


@given(objects, objects, st.sampled_from([" // c{}\n", "/* c{} */"]), st.integers(0, 2**20))
def test_a_spliced_document_with_comments_holds_the_new_value(old, new, comment, places):
    lines = json.dumps(old, indent=1).split("\n")
    text = "".join(line + comment.format(n) * (places >> n & 1) for n, line in enumerate(lines))
    assert json.loads(splice.uncommented(splice.updated(text, new))) == new
    assert splice.updated(text, {}).count(" c") == text.count(" c")


@pytest.mark.parametrize("form", CONFIGS)
def test_an_opt_in_key_is_set_and_taken_back_around_later_edits(home, form):
    path = write(home / ".keyed/config.toml", CONFIGS[form])
    before = tomllib.loads(CONFIGS[form].lstrip("\ufeff"))
    cli("init", "--agent", "keyed", "--direct")
    direct = tomllib.loads(path.read_text("utf-8-sig"))["features"]["mode"]["direct"]
    assert direct == (["mine", "shell"] if form == "own list" else ["shell"])
    cli("uninstall")
    assert path.read_bytes().decode() == CONFIGS[form]
    cli("init", "--agent", "keyed", "--direct")
    path.write_bytes(path.read_bytes() + b"[trust]\nhash = 1\n")
    cli("uninstall")
    assert tomllib.loads(path.read_text("utf-8-sig")) == {**before, "trust": {"hash": 1}}


def test_a_key_that_the_user_set_stays_and_a_flag_needs_its_agent(home):
    text = '[features.mode]\ndirect = ["shell"] # for cavefilter\n'
    path = write(home / ".keyed/config.toml", text)
    assert "--direct needs --agent keyed" in cli("init", "--direct", status=2)
    cli("init", "--agent", "keyed", "--direct")
    cli("uninstall")
    assert path.read_text() == text
    write(path, "[features]\nmode = true\n")
    assert '"mode" must be a table' in cli("init", "--agent", "keyed", "--direct", status=1)
    assert not (home / ".keyed/hooks.json").exists()


def test_a_file_of_ours_is_saved_if_edited_and_a_strangers_is_never_touched(home):
    path = write(home / ".plugged/plugins/cavefilter.js", "mine\n")
    assert "did not write it" in cli("init", "--agent", "plugged", status=1)
    cli("uninstall")
    assert path.read_text() == "mine\n"
    path.unlink()
    cli("init", "--agent", "plugged")
    edited = write(path, path.read_text() + "mine\n").read_text()
    assert "outdated" in cli("doctor", status=1)
    copy = cli("init", "--agent", "plugged").partition(".js as ")[2].splitlines()[0]
    assert Path(copy).read_text() == edited
    cli("doctor")


def test_one_project_file_serves_as_personal_and_then_as_shared(project):
    cli("init", "--project", "--direct", *OTHERS)
    cli("init", "--project", *OTHERS)
    assert git(project, "status", "--porcelain") == b""
    assert "Nothing" not in cli("uninstall")
    assert [path.name for path in project.iterdir()] == [".git"]
    cli("init", "--project", *OTHERS)
    cli("init", "--shared", *OTHERS)
    git(project, "add", ".")
    shared = [b".keyed/hooks.json", b".plugged/plugins/cavefilter.js", b".remarked/settings.json"]
    assert git(project, "ls-files").split() == shared
    assert "for the whole team" in cli("init", "--project", *OTHERS)
    assert "uninstall --agent keyed --shared" in cli("uninstall")
    assert git(project, "diff") == b""
    cli("uninstall", "--shared")
    assert [path.name for path in project.iterdir()] == [".git"]
