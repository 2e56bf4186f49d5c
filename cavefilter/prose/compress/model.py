"""Asks Claude to shorten a text, a part at a time, and to repair what fails validation."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from cavefilter import assets
from cavefilter.prose.compress import Refused, validate
from cavefilter.prose.compress.masks import LINE_END, Document, Masked, mask, misplaced_placeholders

# Takes the instructions and the message, and returns the model's whole reply.
Ask = Callable[[str, str], str]

_MAX_REPAIRS = 2
_MAX_LISTED = 12
_PART_SIZE = 24_000  # characters; the reply must fit the model's output limit

_MAX_TOKENS = 32_000
_TIMEOUT_SECONDS = 600
_TRUNCATED = "the model's reply was truncated"
# The client gets no tools, hooks, servers or memory files: the text may hold instructions.
_CLIENT_OPTIONS = (
    "--print",
    "--output-format=json",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    '--settings={"disableAllHooks":true}',
)
# Set for the commands that a client runs. An editor's own copy of the client is not on PATH.
_RUNNING_CLIENT = "CLAUDE_CODE_EXECPATH"
# The client takes these for the newest model of a family. The API takes only a model's own name.
_FAMILIES = ("sonnet", "opus", "haiku")
_CLIENT_ENVIRONMENT = {"CAVEFILTER_DISABLE": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}


def shorten(text: str, suffix: str, ask: Ask) -> str:
    """Return the shortened text, which may equal `text`. Raises Refused if it fails validation."""
    masked = mask(text, suffix)
    parts = (_shorten_part(part, masked, suffix, ask) for part in _parts(masked.text))
    result = masked.restore("".join(parts))
    if result != text and (problems := validate.problems(text, result, suffix)):
        raise Refused(f"the result failed validation: {'; '.join(problems[:3])}")
    return result


def _parts(text: str) -> Iterator[str]:
    """`text`, split between top-level blocks where it is long."""
    document = Document(text)
    start = 0
    for token in document.tokens:
        if token.level or not token.map:
            continue
        block_start, block_end = document.span(range(*token.map))
        is_apart = text.endswith("\n\n", 0, block_start) and not text[block_start].isspace()
        if is_apart and block_end - start > _PART_SIZE:
            yield text[start:block_start]
            start = block_start
    yield text[start:]


def _shorten_part(part: str, masked: Masked, suffix: str, ask: Ask) -> str:
    if not any(map(str.isalpha, part)):
        return part
    message = body = part.strip()
    lead, _, trail = part.partition(body)
    instructions = assets.text("rules/compress.md")
    for _ in range(1 + _MAX_REPAIRS):
        attempt = _unfenced(LINE_END.sub("\n", ask(instructions, message)).strip())
        candidate = lead + attempt + trail
        problems = misplaced_placeholders(body, attempt) if attempt else []
        problems = problems or validate.problems(
            masked.reveal(part), masked.reveal(candidate), suffix
        )
        if not problems:
            return candidate
        listed = "\n".join(f"- {problem}" for problem in problems[:_MAX_LISTED])
        message = assets.text("rules/repair.md", problems=listed, attempt=attempt, file=body)
    raise Refused(f"the model's result still failed after two repairs: {'; '.join(problems[:3])}")


def _unfenced(reply: str) -> str:
    """Remove a code fence around the whole reply. The text's own fences are masked."""
    lines = reply.split("\n")
    if len(lines) > 2 and lines[0].startswith("```") and lines[-1] == "```":
        return "\n".join(lines[1:-1]).strip()
    return reply


def connect(model: str) -> tuple[Ask, str]:
    """Return a function that asks `model`, and the route's name. Nothing is sent yet."""
    has_key = bool(os.environ.get("ANTHROPIC_API_KEY"))
    if has_key and find_spec("anthropic"):
        return partial(_ask_api, model), "the Anthropic API"
    if client := shutil.which("claude") or shutil.which(os.environ.get(_RUNNING_CLIENT, "")):
        return partial(_ask_client, os.path.abspath(client), model), "`claude --print`"
    if has_key:
        raise Refused("compress needs cavefilter's `claude` extra, or `claude` on PATH")
    raise Refused("compress needs ANTHROPIC_API_KEY, or `claude` on PATH")


def _ask_api(model: str, instructions: str, message: str) -> str:
    import anthropic  # an optional extra

    try:
        with anthropic.Anthropic(timeout=_TIMEOUT_SECONDS) as client:
            reply = client.messages.create(
                model=_newest(client.models.list(), model) if model in _FAMILIES else model,
                max_tokens=_MAX_TOKENS,
                system=instructions,
                messages=[{"role": "user", "content": message}],
            )
    except anthropic.AnthropicError as error:
        raise Refused(f"the Anthropic API failed: {error}") from error
    if not isinstance(reply, anthropic.types.Message):
        raise Refused("the Anthropic API did not answer with a message")
    if reply.stop_reason != "end_turn":
        raise Refused(f"{_TRUNCATED} ({reply.stop_reason})")
    return "".join(block.text for block in reply.content if block.type == "text")


def _newest(models: Iterable[Any], family: str) -> str:
    for model in models:  # newest first
        # Older versions of the SDK, and gateways, do not give the family.
        if getattr(model, "line", None) == family or family in model.id.split("-"):
            return str(model.id)
    raise Refused(f"the Anthropic API lists no {family} model; name one with --model")


def _ask_client(client: str, model: str, instructions: str, message: str) -> str:
    argv = [client, *_CLIENT_OPTIONS, f"--model={model}", f"--system-prompt={instructions}"]
    try:
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run(
                argv,
                input=message.encode(),
                capture_output=True,
                cwd=empty,
                env={**os.environ, **_CLIENT_ENVIRONMENT},
                timeout=_TIMEOUT_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise Refused(f"`claude --print` gave no answer in {_TIMEOUT_SECONDS} s") from None
    outcome = _outcome(done.stdout)
    result = outcome.get("result")
    if done.returncode or outcome.get("is_error") or not isinstance(result, str):
        detail = result or (done.stderr or done.stdout).decode(errors="replace").strip()[:300]
        raise Refused(f"`claude --print` failed (exit {done.returncode}): {detail}")
    # At its output limit the client asks the model to go on, and reports only the last piece.
    if outcome.get("stop_reason") not in ("end_turn", None) or outcome.get("num_turns", 1) != 1:
        raise Refused(_TRUNCATED)
    return result


def _outcome(output: bytes) -> dict[str, object]:
    try:
        parsed = json.loads(output)
    except ValueError:
        return {}
    if isinstance(parsed, list) and parsed:  # with `verbose` in the user's settings
        parsed = parsed[-1]
    return parsed if isinstance(parsed, dict) else {}
