import subprocess

import pytest

from cavefilter.base import places


@pytest.mark.posix("the program is a shell script")
@pytest.mark.parametrize("name", ["plain", "Ann Lee", "O'Brien $HOME", "a,b", "é (x86) `&"])
def test_a_windows_path_starts_the_program_in_sh_and_in_powershell(tmp_path, pwsh, name):
    program = tmp_path / name / "cavefilter"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@"\n')
    program.chmod(0o700)
    folder = places.windows_command_word(str(program.parent).replace("/", "\\"))

    for shell in (["sh", "-c"], [pwsh, "-NoProfile", "-Command"]):
        assert subprocess.check_output([*shell, f"{folder}/cavefilter recall x"]) == b"recall x\n"


def test_geminis_macos_sandbox_stores_where_it_may_write_and_the_user_finds_it(home, monkeypatch):
    usual, launcher = places.data_dir(), places.launcher()
    assert places.data_dirs() == [usual]

    monkeypatch.setenv("SANDBOX", "sandbox-exec")
    inside = home / ".cache/cavefilter/sandbox"
    inside.mkdir(parents=True)
    assert (places.data_dir(), places.launcher()) == (str(inside), launcher)

    monkeypatch.delenv("SANDBOX")
    assert places.data_dirs() == [usual, str(inside)]
