"""What each client hides from its model. cavefilter must keep none of that."""

import pytest

from cavefilter.agents.copilot import masking
from tests.support import agents

pytestmark = pytest.mark.agents


def filler(length):
    return ("made0up0x" * 10)[:length]


# All are invented. Copilot masks the first group.
MASKED = [
    *(f"gh{kind}_{filler(36)}" for kind in "pousr"),
    f"github_pat_1{filler(21)}_{filler(59)}",
    f"v1.{'0a' * 20}",
    f"npm_{filler(36)}",
    f"oy2a{filler(15)}a{filler(11)}eba{filler(11)}a",
    "x-ghcr-signature=abc&n=1",
    "eyJhbGciOiJub25lIn0.e30.abc",
    "Authorization: Bearer abc123",
    "PWD=/home/ann",
    'db.password="a b";user=ann',
    "login -Password hunter2",
    "postgres://ann:p%40ss@host/db",
    f"abc7Q~{filler(31)}",
    f"abc8Q~{filler(34)}",
    f"{filler(76)}+ASt{filler(5)}A==",
    f"{filler(33)}AIoTA{filler(5)}=",
    f"{filler(33)}AzCaA{filler(5)}=",
    f"{filler(44)}AzFu{filler(5)}A==",
    f"{filler(42)}AzSeA{filler(5)}",
    f"{filler(42)}+ACRA{filler(5)}",
]
VALUE = f"Zq9{filler(30)}"
SHOWN = ["bearer abc", "my_password=a", "https://ann@host", f"AKIA{'A' * 16}", f"sk-{VALUE}", VALUE]
TEXT = "".join(f"{number} {sample} end\n" for number, sample in enumerate(MASKED + SHOWN))


def shown_by(agent, folder, **options):
    (folder / "samples").write_text(TEXT)
    env = {"GITHUB_TOKEN": VALUE, "MY_API_KEY": VALUE}
    return agents.drive(agent, folder, ["cat samples"], env=env, **options).results[0].text


def test_we_mask_what_copilot_masks(tmp_path):
    text = shown_by("copilot", tmp_path)

    assert text.count("******") == len(MASKED)
    assert text.startswith(masking.masked(TEXT))


@pytest.mark.parametrize("agent", ["codex", "gemini", "opencode"])
def test_the_other_clients_mask_nothing(tmp_path, agent):
    model = "gpt-5.5" if agent == "codex" else None  # it calls the shell directly

    assert TEXT.strip() in shown_by(agent, tmp_path, model=model)
