"""What the user is told under the real client."""

from tests.support import client
from tests.support.parity import World


def test_the_user_is_told_once_of_a_broken_config_and_the_model_never(tmp_path):
    world = World(tmp_path)
    world.cavefilter("init")
    world.write("home/.config/cavefilter/config.toml", "exclude = [")
    with client.session(world.project, home=world.home) as talk:
        turns = [talk.say("Go.", [client.bash("git status")]) for _ in range(2)]

    assert sum("config.toml" in str(event) for event in talk.events) == 1
    assert "config.toml" not in str(talk.model.requests)
    assert '(use "git add' in turns[0].results[0].text
