import json
import plistlib
import subprocess

import pytest

from cavefilter.agents.claude_code.permissions import settings_files


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    for name in ("MANAGED_FOLDER", "PROFILES_FOLDER", "WSL_DRIVE"):
        monkeypatch.setattr(settings_files, name, str(tmp_path / name))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def models():
    found = map(settings_files.read, settings_files.managed_places())
    return [settings["model"] for settings in found if settings]


@pytest.mark.posix("Windows has no plists")
def test_drop_ins_override_the_file_and_a_plist_overrides_both(tmp_path):
    write(tmp_path / "MANAGED_FOLDER/managed-settings.json", {"model": "file"})
    write(tmp_path / "MANAGED_FOLDER/managed-settings.d/10.json", {"model": "drop-in"})
    plist = plistlib.dumps({"model": "plist"}, fmt=plistlib.FMT_BINARY)
    write(tmp_path / "PROFILES_FOLDER/com.anthropic.claudecode.plist", plist)

    assert models() == ["file", "drop-in", "plist"]


@pytest.mark.windows("it writes the registry")
def test_the_users_registry_key_is_read_below_the_file(tmp_path, monkeypatch):
    key = rf"HKCU\SOFTWARE\cavefilter-{tmp_path.name}"
    monkeypatch.setattr(settings_files, "_USER_KEY", key)
    write(tmp_path / "MANAGED_FOLDER/managed-settings.json", {"model": "file"})
    subprocess.run(["reg", "add", key, "/f", "/v", "Settings", "/d", '{"model": "é"}'], check=True)
    try:
        assert models() == ["é", "file"]
    finally:
        subprocess.run(["reg", "delete", key, "/f"], check=True)


def fake_reg(tmp_path, script):
    program = tmp_path / "WSL_DRIVE/Windows/System32/reg.exe"
    write(program, f"#!/bin/sh\necho >>'{tmp_path}/calls'\n{script}".encode()).chmod(0o700)


@pytest.mark.posix("a shell script stands in for reg.exe")
@pytest.mark.parametrize(("inherits", "expected"), [(True, ["file", "key"]), (False, [])])
def test_wsl_inherits_windows_settings_only_if_they_say_so(tmp_path, inherits, expected):
    policy = json.dumps({"model": "key", "wslInheritsWindowsSettings": inherits})
    row = f"printf '\\r\\nKEY\\r\\n    Settings    REG_SZ    %s\\r\\n\\r\\n' '{policy}'"
    fake_reg(tmp_path, f"case $2 in HKLM*) {row};; *) exit 1;; esac")
    write(tmp_path / "WSL_DRIVE/Program Files/ClaudeCode/managed-settings.json", {"model": "file"})

    assert models() == expected


@pytest.mark.posix("a shell script stands in for reg.exe")
def test_wsl_without_a_policy_does_not_start_reg_for_every_call(tmp_path):
    fake_reg(tmp_path, "exit 1")

    assert models() == models() == []
    assert (tmp_path / "calls").read_text() == "\n"
