"""`scripts/install`, with a stand-in for Python so that nothing is downloaded."""

import os
import subprocess

import pytest

from plugin.generate import ROOT
from tests.install.test_entry import script

pytestmark = pytest.mark.posix("scripts/install is for sh")
# It passes the version test, and makes an environment whose programs all succeed.
SUITABLE = """#!/bin/sh
[ "$2" = venv ] || exit 0
mkdir -p "$4/bin"
for name in python pip cavefilter; do printf '#!/bin/sh\\necho ran "$@"\\n' >"$4/bin/$name"; done
chmod +x "$4"/bin/*
"""


@pytest.mark.parametrize("name", ["python3.14", "python3.27"])
def test_a_newer_python_beside_an_old_python3_and_the_hint_for_path(home, tmp_path, name):
    script(tmp_path / "system/python3", "#!/bin/sh\nexit 1\n")
    script(tmp_path / "my brew" / name, SUITABLE)
    env = {"HOME": str(home), "PATH": f"{tmp_path}/system:{tmp_path}/my brew:{os.defpath}"}
    said = subprocess.check_output([ROOT / "scripts/install"], env=env, text=True)
    assert f"my brew/{name}" in said
    assert said.index("[2/4]") < said.index("ran -m pip") < said.index("ran doctor")
    typed = f"{said.splitlines()[-1]}; cavefilter bill"
    assert subprocess.check_output(["sh", "-c", typed], env=env) == b"ran bill\n"


def test_another_installation_is_named_and_left_alone(home, tmp_path):
    script(tmp_path / "bin/python3", SUITABLE)
    script(other := home / ".local/bin/cavefilter", "#!/bin/sh\n")
    env = {"HOME": str(home), "PATH": f"{tmp_path}/bin:{os.defpath}"}
    said = subprocess.check_output([ROOT / "scripts/install"], env=env, text=True)
    assert f"{other} is another installation" in said and not other.is_symlink()
