import json
from pathlib import Path

from cavefilter.base import places
from cavefilter.engine.core import Engine
from cavefilter.store.contexts import Context, Seen
from cavefilter.store.originals import Origin, Originals
from tests.support.conversation import search_hits
from tests.support.engine import Caller, files_holding, history, original

LEAKED = ["ghp_16C7e42F292c6912E7710c", "TOKEN", "secret-value", "a8f5f167f44f4964", "swordfish"]
KEPT = ["git status", "pytest", "Read", "WebFetch", "mcp__ci__get_token", "run_e2e.sh", "other"]
KEPT += ["flake8", "whoami", "deploy"]


def test_names_that_an_earlier_release_took_from_options_are_cleaned(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts" / "deploy").touch()
    root = Path(places.data_dir())
    key = Originals(str(root), 999).save(b"output", Origin(LEAKED[0], ["json"], "/app"))
    with Context(str(root), "one-main", 0) as context:
        context.add_seen(Seen(1, LEAKED[0], "", True, "", 1, b""))
    start = {"v": 1, "kind": "run", "project": tmp_path.as_posix()}
    rows = [{**start, "name": name, "before": 9} for name in LEAKED + KEPT]
    rows.append({"v": 1, "kind": "usage", "name": "claude-opus-4-5"})
    text = "".join(f"\n{json.dumps(row, separators=(',', ':'))}" for row in rows)
    (root / "history.jsonl").write_bytes(text.encode())
    assert history() == [row | {"name": "other"} if row["name"] in LEAKED else row for row in rows]
    assert (Engine().originals.origin(key).name, original(key)) == ("other", "output")
    assert [files_holding(name) for name in LEAKED] == [[]] * len(LEAKED)


def test_a_name_that_this_release_stored_stays():
    Caller(context=None).run("./Build_X9z", search_hits(2, 2))
    assert [row["name"] for row in history()] == ["Build_X9z"]
