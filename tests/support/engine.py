"""The one way by which the engine's tests reach it without an agent."""

import itertools
from pathlib import Path

from cavefilter.base import places
from cavefilter.engine.core import Engine
from cavefilter.model.call import Call
from cavefilter.model.tool import READ, SHELL, Tool, ToolOutput, Window
from cavefilter.store.contexts import context_key

_IDS = itertools.count()


class Caller:
    """Hands results to the engine as the mod does. `options` are those of each `Call`."""

    def __init__(self, session="session", count=None, **options):
        self.session, self._count, self._options = session, count, options

    def send(self, tool, output):
        engine, context, call_id = Engine(count=self._count), context_key(self.session), next(_IDS)
        options = {"context": context, "call_id": str(call_id), **self._options}
        call = Call.of("mod", tool, output, **options)
        call.again = engine.note_request(context, call.call_id, tool, call.time)
        new = engine.handle_result(tool, output, call)
        engine.add_to_history(new.rows)
        return new

    def run(self, command, text, exit_code=0, is_powershell=False):
        """What the model is shown of a command's output."""
        tool = Tool(
            SHELL, SHELL, {"command": command}, command=command, is_powershell=is_powershell
        )
        return (self.send(tool, ToolOutput([text], exit_code=exit_code)).texts or [text])[0]

    def read(self, lines, path="/project/a.py", offset=1, limit=None):
        """What the model is shown of a file."""
        window = Window(path, offset, "\n".join(lines[offset - 1 :][:limit]), limit=limit)
        tool = Tool(READ, READ, {"path": path, "offset": offset, "limit": limit}, path=path)
        return (self.send(tool, ToolOutput(window=window)).texts or [window.numbered()])[0]

    def end(self):
        Engine().end_conversation(self.session)


def history():
    return list(Engine().history.rows())


def original(key):
    """The stored output, or None if it is gone."""
    try:
        return b"".join(Engine().originals.read(key)).decode()
    except FileNotFoundError:
        return None


def files_holding(text):
    """The files of the data folder in which `text` can be read."""
    root = Path(places.data_dir())
    files = [path for path in root.rglob("*") if path.is_file()]
    return [
        path.relative_to(root).as_posix() for path in files if text.encode() in path.read_bytes()
    ]
