import subprocess
import tomllib
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from cavefilter import config
from cavefilter.commands.config import config_command
from cavefilter.config import editing
from tests.support.product import CAVEFILTER


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.toml"


def change(file, key, typed):
    editing.set_value(key, editing.parse_value(key, typed), str(file))


@pytest.mark.parametrize("saved", [b"# mine\n", BOM_UTF8 + b"version = 1\r\n"])
def test_set_and_unset_leave_no_trace(file, saved):
    file.write_bytes(saved)
    change(file, "repeats.fold", "Off")
    assert b"fold = false" in file.read_bytes()
    editing.unset_value("repeats.fold", str(file))
    assert file.read_bytes().rstrip() == saved.rstrip()


@pytest.mark.parametrize("saved", ["[repeats]  # why\n", "[repeats]\n# why\n"])
def test_a_heading_with_a_comment_stays(file, saved):
    file.write_text(f"{saved}fold = false\n")
    editing.unset_value("repeats.fold", str(file))
    assert file.read_text() == saved


@pytest.mark.parametrize("saved", ["[prices.input]\na = 1 # why\n", "prices.input = {a = 1} # why"])
def test_one_price_is_changed_beside_the_others(file, saved):
    file.write_text(saved)
    change(file, "prices.input.llama-3.1", "0.5")
    assert all(part in file.read_text() for part in ("a = 1", "# why", '"llama-3.1" = 0.5'))
    with pytest.raises(ValueError, match="numbers"):
        change(file, "prices.input.a", "cheap")
    assert editing.unset_value("prices.input.llama-3.1", str(file))
    assert not editing.unset_value("prices.input.llama-3.1", str(file))


@pytest.mark.parametrize("flags", [[], ["--project"]])
def test_writers_at_once_lose_nothing(tmp_path, flags):
    keys = [f"prices.input.model{number}" for number in range(4)]
    commands = [[CAVEFILTER, "config", "set", key, "1", *flags] for key in keys]
    runs = [subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.DEVNULL) for argv in commands]
    assert [process.wait() for process in runs] == [0] * 4
    path = config.project_path(str(tmp_path)) if flags else config.config_path()
    assert len(tomllib.loads(Path(path).read_text("utf-8"))["prices"]["input"]) == 4


def test_many_writers_take_turns(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: change(file, f"prices.input.m{number}", "1"), range(24)))
    assert len(tomllib.loads(file.read_text("utf-8"))["prices"]["input"]) == 24


def test_an_unusable_data_folder_does_not_stop_an_edit(file, monkeypatch):
    file.write_bytes(b"")
    monkeypatch.setenv("XDG_DATA_HOME", str(file))
    change(file, "enabled", "false")
    assert b"enabled = false" in file.read_bytes()


@pytest.mark.parametrize("hidden", ["\u202e", "\x7f", "\x9b", "\u2028", "\U000e0041"], ids=ascii)
def test_characters_that_hide_others_are_shown_as_toml_escapes(hidden):
    commands = [
        ["set", "exclude", f"git{hidden}log"],
        ["set", f"prices.input.a{hidden}b", "1"],
        ["unset", f"prices.input.c{hidden}d"],
        [],
    ]
    results = [CliRunner().invoke(config_command, arguments) for arguments in commands]
    assert [(each.exit_code, hidden in each.output) for each in results] == [(0, False)] * 4
    shown = tomllib.loads(results[-1].stdout)
    assert (shown["exclude"], shown["prices"]["input"]) == ([f"git{hidden}log"], {f"a{hidden}b": 1})
