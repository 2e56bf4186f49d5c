"""Finds what commands printed among Codex's own words in a request.

"Chunk ID: 1\\nWall time: 0s\\nProcess exited with code 2\\nOutput:\\nno" gives "no", with status 2.
The commands of a code-mode script are read without running it, and any doubt gives no output.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cavefilter.model.call import Call
from cavefilter.model.exchange import Envelope, Output, ResultText, ToolDefinition
from cavefilter.model.tool import SHELL, Tool
from cavefilter.shell import hints
from cavefilter.shell.tools import server_tool

FOLDER = re.compile(r"<cwd>([^<\n]+)</cwd>")
# Commands run in a login shell, which may not find us by name.
RESETS_PATH = True

_DIRECT = re.compile(
    r"(Chunk ID: .*\n)?Wall time: .*\n(?:Process exited with code (-?[0-9]{1,10})\n)?"
    r"(?:Original token count: .*\n)?Output:\n"
)
_SCRIPT_ENDED = re.compile(r"Script (?:completed|failed)\n(?:.*\n){0,3}?Output:\n")
_SCRIPT_ERROR = re.compile(r"(?m)^Script error:$")
_WARNING = re.compile(r"(?:Warning: truncated output .*\nTotal output lines: .*\n\n)*")
_CUT = re.compile(r"…[0-9]{1,12} (?:tokens|chars) truncated…")
# A script that prints a command's whole result prints JSON. Codex may cut that anywhere.
_IN_STRING = r'(?>[^"\\\n]|\\.)*+'
_RESULT = re.compile(
    rf'"wall_time_seconds":((?>[^{{}}"]|"(?!output")\w++"){{0,200}}+)"output": ?"({_IN_STRING})'
)
_REST_OF_RESULT = re.compile(rf'\\*+.(?>[^"\\\n]|\\[^n])*+\\n({_IN_STRING})"\s*\}}')
_EXIT_CODE = re.compile(r'"exit_code": ?(-?[0-9]{1,10})')
_MOST_POLLS = 100

_STRING = r""""(?>[^"\\\n]|\\.)*+"|'(?>[^'\\\n]|\\.)*+'|`(?>[^`\\]|\\.)*+`"""
_TOKEN = re.compile(rf"""(?P<comment>//[^\n]*+|/\*.*?\*/)|{_STRING}|(?P<doubt>[/"'`])""", re.DOTALL)
# In a template, anything more could hold a call, or a quote that misleads the pattern above.
_COMPLEX_INSERT = re.compile(r"\$\{(?![\w.?\[\]+]*+\})")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
# The rest works on the script's skeleton: no comments or spaces, and string N written as §N§.
_VALUE = r"(?:§\d+§|[\w.]++|\[[§\d,]*+\])"
_FIELDS = rf"\{{(?>(?:\w++|§\d+§):{_VALUE}(?:,|(?=\}})))++\}}"
_CALL = re.compile(rf"tools\.(exec_command|write_stdin)\(({_FIELDS})\)")
_FIELD = re.compile(rf"(\w++|§\d+§):({_VALUE})")
_PATCH = "tools.apply_patch("
_IN_ORDER = re.compile(
    r"(?>(?:text\(await¤\)|text\(\(await¤\)\.output\)"
    r"|(?:const|let|var)(\w+)=await¤;?text\(\1(?:\.output)?\));?)++"
)


def session(headers: Mapping[str, str]) -> tuple[str, str] | None:
    if "x-codex-window-id" not in headers and not headers.get("originator", "").startswith("codex"):
        return None
    found, thread = headers.get("session-id", ""), headers.get("thread-id", "")
    return found, "" if thread == found else thread


def is_shell(definition: ToolDefinition) -> bool:
    return definition.name == "exec" and "exec_command(args" in definition.description


def is_planning(texts_newest_first: Iterable[str | ResultText]) -> bool:
    """Always False, because Codex's plan mode still runs read-only commands such as `recall`."""
    return False


def open_up(result: ResultText, results: Sequence[ResultText], is_own: bool) -> Envelope:
    use, text = result.use, result.text
    if use is None:
        return Envelope()
    if use.name in ("exec", "wait"):
        return Envelope(list(_of_script(result, results)))
    head = _DIRECT.match(text)
    if use.name.startswith("mcp__"):
        tool = server_tool(use.name, use.name, use.arguments)
        return Envelope(list(_between_cuts(tool, text, head.end() if head else 0, len(text))))
    # A hook's replacement has no chunk, and a command that is still running has no exit code.
    if not (head and head[1] and head[2] and (shell := _shell(_commands(result, results)))):
        return Envelope()
    outputs = _between_cuts(shell, text, head.end(), len(text))
    return Envelope([output._replace(exit_code=int(head[2])) for output in outputs])


def _of_script(result: ResultText, results: Sequence[ResultText]) -> Iterator[Output]:
    """Yield the outputs in the result of a code-mode script."""
    text, head = result.text, _SCRIPT_ENDED.match(result.texts[0])
    if not (head and result.use and (commands := _commands(result, results))):
        return
    parsed = read_script(str(result.use.arguments.get("input")))
    in_order = parsed and parsed.in_order and len(result.texts) == len(commands) + 1
    if in_order:
        commands = commands[result.place - 1 : result.place]
    start = 0 if result.place else head.end()
    end = error.start() if (error := _SCRIPT_ERROR.search(text, start)) else len(text)
    if not (tool := _shell(commands)):
        return
    if _RESULT.search(text, start, end):
        yield from _in_json(tool, text, start, end, is_single=len(commands) == 1)
    elif in_order or not text.startswith(("{", '["', "[{", "[\n"), _skip_warning(text, start)):
        yield from _between_cuts(tool, text, start, end)


def _between_cuts(tool: Tool, text: str, start: int, end: int) -> Iterator[Output]:
    """Yield the text on each side of Codex's truncation notes, without the notes' own lines."""
    start = _skip_warning(text, start)
    while start < end:
        cut = _CUT.search(text, start, end)
        stop = max(start, text.rfind("\n", start, cut.start()) + 1) if cut else end
        yield Output(tool, start, stop, text[start:stop])
        start = (cut and text.find("\n", cut.end(), end) + 1) or end


def _in_json(tool: Tool, text: str, start: int, end: int, is_single: bool) -> Iterator[Output]:
    """Yield the `output` strings of results that a script printed as JSON, even truncated ones."""
    exit_code = None
    for cut in [*_CUT.finditer(text, start, end), None]:
        stop = cut.start() if cut else end
        if exit_code is not None and (rest := _REST_OF_RESULT.match(text, start, stop)):
            # With several commands, this may be the end of another's result.
            yield from _quoted(tool, text, *rest.span(1), exit_code if is_single else None)
        exit_code = None
        for found in _RESULT.finditer(text, start, stop):
            if not (status := _EXIT_CODE.search(found[1])):  # it is still running
                continue
            first, last = found.span(2)
            if not text.startswith('"', last, stop):
                exit_code, last = int(status[1]), text.rfind("\\n", first, last) + 2
            yield from _quoted(tool, text, first, last, int(status[1]))
        start = cut.end() if cut else end


def _quoted(tool: Tool, text: str, start: int, end: int, exit_code: int | None) -> Iterator[Output]:
    with suppress(ValueError):
        output = json.loads(f'"{text[start:end]}"')
        skipped = _skip_warning(output, 0)
        start += len(json.dumps(output[:skipped])) - 2
        yield Output(tool, start, end, output[skipped:], exit_code, quoted=True)


def _skip_warning(text: str, start: int) -> int:
    warning = _WARNING.match(text, start)
    return warning.end() if warning else start


def _shell(commands: Sequence[str]) -> Tool | None:
    """Return the commands as one shell call, or None if any of them prints a file.

    In a script's or a truncated result, the file's text cannot be told from other output.
    """
    viewed = (hints.hint_for(Call("proxy", command=command)).viewed for command in commands)
    if not commands or any(operands is not None for operands in viewed):
        return None
    command = "\n".join(commands)
    return Tool("exec_command", SHELL, {"cmd": command}, command=command)


def _commands(result: ResultText, results: Sequence[ResultText], polls: int = 0) -> list[str]:
    """All the commands whose output a result can hold, or none if any is unknown."""
    if result.use is None or polls > _MOST_POLLS:
        return []
    calls: Sequence[tuple[str, Mapping[str, object]]] = [(result.use.name, result.use.arguments)]
    if result.use.name == "exec":
        parsed = read_script(str(result.use.arguments.get("input")))
        calls = parsed.calls if parsed else []
    commands = []
    for name, arguments in calls:
        if name == "exec_command" and isinstance(command := arguments.get("cmd"), str):
            commands.append(command)
        # Following several polls at each step would take exponential time.
        elif len(calls) == 1 and (earlier := _polled(name, arguments, result.turn, results)):
            return _commands(earlier, results, polls + 1)
        else:
            return []
    return commands


def _polled(
    name: str, arguments: Mapping[str, object], turn: int, results: Sequence[ResultText]
) -> ResultText | None:
    """The last result that reported this script or command as running."""
    if name == "wait":
        running = rf"\AScript running with cell ID {re.escape(str(arguments.get('cell_id')))}\n"
    elif name == "write_stdin" and arguments.get("chars", "") == "":
        number = re.escape(str(arguments.get("session_id")))
        running = rf'(?:running with session ID |"session_id": ?){number}\b'
    else:
        return None
    earlier = (each for each in reversed(results) if each.turn < turn)
    return next((each for each in earlier if re.search(running, each.text)), None)


class Script(NamedTuple):
    # Each tool's name and its arguments. One that is not a literal is None.
    calls: list[tuple[str, dict[str, str | None]]]
    # It prints each call's result once, in order, and nothing else.
    in_order: bool


def read_script(source: str) -> Script | None:
    """Find the shell calls in a code-mode script.

    The result is None unless they have literal arguments, and no other tool can have printed.
    """
    strings: list[str] = []
    skeleton, at = "", 0
    for token in _TOKEN.finditer(source):
        if token["doubt"] or (token[0][0] == "`" and _COMPLEX_INSERT.search(token[0])):
            return None
        skeleton += source[at : token.start()] + ("" if token["comment"] else f"§{len(strings)}§")
        strings.append(token[0])
        at = token.end()
    if "§" in _TOKEN.sub("", source):
        return None
    skeleton = "".join((skeleton + source[at:]).split())
    rest = _CALL.sub("¤", skeleton)
    if re.search(r"tools|load\(|eval\(", rest.replace(_PATCH, "")):
        return None

    def value(word: str) -> str | None:
        if word.startswith("§"):
            return _literal(strings[int(word.strip("§"))])
        return word if word.isdecimal() else None

    calls = [
        (name, {value(key) or key: value(given) for key, given in _FIELD.findall(fields)})
        for name, fields in _CALL.findall(skeleton)
    ]
    return Script(calls, bool(_IN_ORDER.fullmatch(rest))) if calls else None


def _literal(token: str) -> str | None:
    if (token[0] == "`" and "${" in token) or re.search(r"(?<!\\)\\(?:x|u\{)", token):
        return None
    return _ESCAPE.sub(_unescaped, token[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[1]) > 1 or escape[1] in "bfnrt":
        return str(json.loads(f'"{escape[0]}"'))
    return escape[1].strip("\n")
