import pytest

from cavefilter.shell.launchers import innermost_command


@pytest.mark.parametrize(
    "launcher",
    [
        "python -Bm pytest",
        "python -X dev -mpytest",
        "coverage run --source shop -m pytest",
        "uv run --with-requirements dev.txt --only-group test pytest",
        "poetry -C api run pytest",
        "pixi run -e test pytest",
        "cross-env A=1 pytest",
    ],
)
def test_options_and_their_values_are_passed_over(launcher):
    assert innermost_command([*launcher.split(), "-v"]) == ("pytest", "-v")


@pytest.mark.parametrize("command", ["python run.py -m pytest", "python -c -m pytest"])
def test_a_scripts_own_m_names_no_module(command):
    assert innermost_command(command.split()) == tuple(command.split())


def test_an_endless_chain_of_launchers_is_left_alone():
    assert innermost_command(["env"] * 50_000 + ["pytest"])[0] == "env"
