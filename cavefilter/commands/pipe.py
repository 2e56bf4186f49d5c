"""`cavefilter pipe`."""

import shutil
import sys

import click

from cavefilter import config
from cavefilter.base.files import decode, encode
from cavefilter.engine.core import Engine
from cavefilter.engine.pipeline import FILTERED_BYTES
from cavefilter.model.call import Call
from cavefilter.wrapper.streams import READ_SIZE, STDOUT, Stream


@click.command("pipe")
@click.option("-c", "--command", default="", metavar="TEXT", help="What printed it; never run.")
@click.option("--exit-code", type=int, help="That command's exit status.")
@click.option("--no-cut", is_flag=True, help="Drop no information, and store nothing.")
def pipe_command(command: str, exit_code: int | None, no_cut: bool) -> None:
    """Compact standard input, recognising it by its content.

    \b
    Examples:
      make test 2>&1 | cavefilter pipe
      cavefilter pipe --command 'pytest -v' --exit-code 1 < run.log
    """
    if sys.stdin.isatty():
        raise click.UsageError("pipe reads standard input, as in: make test 2>&1 | cavefilter pipe")
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    settings = config.load()
    if settings.is_broken:
        click.echo(f"cavefilter: {settings.problems[0]}. {config.OFF_UNTIL_FIXED}", err=True)
    elif not config.disabled():
        engine = Engine(settings)
        call = Call.piped(command, exit_code, may_cut=not no_cut)
        start = source.read(FILTERED_BYTES + 1)
        if len(start) <= FILTERED_BYTES:
            result = engine.compact(decode(start), call)
            engine.add_to_history(result.rows)
            sink.write(encode(result.text))
        else:
            _compact_large(engine, start, call)
    shutil.copyfileobj(source, sink)
    sink.flush()


def _compact_large(engine: Engine, start: bytes, call: Call) -> None:
    """Holds the input in a file. If the disk fills, it is printed as it is."""
    try:
        stream = Stream((STDOUT,))
    except OSError:
        sys.stdout.buffer.write(start)
        return
    try:
        stream.write(start)
        while stream.holding and (block := sys.stdin.buffer.read(READ_SIZE)):
            stream.write(block)
        if stream.holding:
            result = engine.compact_file(stream.path(), call)
            engine.add_to_history(result.rows)
            stream.release(encode(result.text) if result.changed else None)
    finally:
        stream.release()
    if stream.error:
        raise stream.error
