"""Takes one Read through the engine."""

from __future__ import annotations

from cavefilter import places
from cavefilter.engine.contexts import current_request
from cavefilter.store.contexts import Seen, hash_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.engine.call import Call, Window
    from cavefilter.engine.core import Engine

_NAME = "read-repeats"


def read(engine: Engine, window: Window, call: Call) -> Window | None:
    folded = None
    if call.context and engine.config.flag("repeats.fold") and not engine.config.excludes(["Read"]):
        may_fold = not call.again and _NAME not in engine.paused(
            places.project_of(call.cwd), call.time
        )
        with engine.context(call.context, call.time) as context:
            request = current_request(context, call.id)
            if may_fold and (seen := context.seen()):
                from cavefilter.engine.read_repeats import fold_read

                folded = fold_read(window, seen, request["number"])
            request["cut_by"] = [_NAME] if folded else []
            hashes = hash_lines(window.content.split("\n"))
            context.add_seen(
                Seen(
                    request["number"],
                    "Read",
                    request["key"],
                    True,
                    window.path,
                    window.start,
                    hashes,
                )
            )
    baseline = window.numbered()
    if folded:
        engine.account(call, "Read", baseline, folded.as_shown(), [_NAME], [_NAME])
    else:
        engine.account(call, "Read", baseline, baseline)
    return folded
