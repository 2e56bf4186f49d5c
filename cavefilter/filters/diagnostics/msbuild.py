"""Reads dotnet build and MSBuild in any language, as layout and severities are never translated.

    /app/A.cs(3,9): error CS1002: ; expected [/app/App.csproj]
    Build FAILED.
    /app/A.cs(3,9): error CS1002: ; expected [/app/App.csproj]
->  /app/A.cs:3:9: error CS1002: ; expected
    Build FAILED.

A verbose build also prints the compiler's command line, with hundreds of references on one line.
"""

import re

from cavefilter.filters.base import Output, Span, counted, left_out, mentions
from cavefilter.filters.diagnostics import NOISE, Aside, Cursor, Diagnostic, Item, Step, Verdict
from cavefilter.filters.diagnostics.report import LONGEST_LINE, report

_DIAGNOSTIC = re.compile(
    r" *+(?:\d++(?::\d++)?>)?(?P<path>(?:[A-Za-z]:)?[\w/\\.~][^:]*?)"
    r"(?:\((?P<line>\d++)(?:,(?P<column>\d++))?(?:,\d++,\d++)?\) ?| ): "
    r"(?P<message>(?:fatal )?(?P<severity>error|warning) (?P<code>[A-Za-z]++\d++)?: .*)"
)
_PROJECT = re.compile(
    r"(?=.*\]$)(.*[\\/])([^\\/]+\.(?:\w*proj|slnx?))(?:::(?:TargetFramework=)?(.+))?\]"
)
_COUNT = r" {4}(?! )\D{0,20}(\d{1,9})\D{0,20}"
_ELAPSED = r"[^\d\s][^\d]{1,30}\d\d:\d\d:\d\d[.,]\d\d"
_BUILT = r" {2,9}[\w.-]+ -> (?:/|[A-Za-z]:\\).*\.(?:dll|exe)"
_BANNER = r"MSBuild version \d\S* for \.NET"

# What `dotnet restore` says when all is well, in each language of the SDK.
_RESTORE_MESSAGES = {
    "Determining projects to restore...",
    "All projects are up-to-date for restore.",
    "Wiederherzustellende Projekte werden ermittelt...",
    "Alle Projekte sind für die Wiederherstellung auf dem neuesten Stand.",
    "Determinando los proyectos que se van a restaurar...",
    "Todos los proyectos están actualizados para la restauración.",
    "Identification des projets à restaurer...",
    "Tous les projets sont à jour pour la restauration.",
    "Individuazione dei progetti da ripristinare...",
    "Tutti i progetti sono aggiornati per il ripristino.",
    "復元対象のプロジェクトを決定しています...",
    "復元対象のすべてのプロジェクトは最新です。",
    "복원할 프로젝트를 확인하는 중...",
    "복원할 모든 프로젝트가 최신 상태입니다.",
    "Trwa określanie projektów do przywrócenia...",
    "Wszystkie projekty są aktualne na potrzeby przywrócenia.",
    "Determinando os projetos a serem restaurados...",
    "Todos os projetos estão atualizados para restauração.",
    "Определение проектов для восстановления...",
    "Все проекты обновлены для восстановления.",
    "Geri yüklenecek projeler belirleniyor...",
    "Geri yükleme için tüm projeler güncel.",
    "Zjišťují se projekty, které se mají obnovit...",
    "Všechny projekty jsou v aktuálním stavu pro obnovení.",
    "正在确定要还原的项目…",
    "所有项目均是最新的，无法还原。",
    "正在判斷要還原的專案...",
    "所有專案都在最新狀態，可進行還原。",
}
# How the line for one project starts. Its failure has the same shape, so the words matter.
_RESTORED = (
    "Restored {} (in",
    '"{}" wiederhergestellt (in',
    "Se ha restaurado {} (en",
    "Restauration effectuée de {} (en",
    "{} ripristinato (in",
    "{} を復元しました (",
    "Przywrócono element {} (w",
    "{} restaurado (em",
    "Восстановлен {} (за",
    "{} geri yüklendi (",
    "Obnovil se projekt {} (v",
    "已还原 {} (用时",
    "已還原 {} (",
)
_PROJECT_PATH = re.compile(r"(?>(.*?)(?:[A-Za-z]:\\|/)).*\.(?:cs|fs|vb)proj")

_ARGUMENT = re.compile(r'(?>"[^"]*+"|\S)++')
_LISTS = ("/reference:", "/analyzer:", "/analyzerconfig:", "/resource:", "/additionalfile:")
_FEWEST_ARGUMENTS = 12


def compact(output: Output) -> list[Span]:
    builds = len(output.ran("dotnet")) + len(output.ran("msbuild"))
    listed_later = _listed_again(Cursor(output.lines)) if builds <= 1 else set()
    owners = _owners(output.lines)

    def parse(lines: Cursor) -> Item:
        if verdict := _take_counts(lines):
            return verdict
        is_repeat, is_outcome = lines.at in listed_later, _is_outcome(lines)
        [line] = lines.take_lines(1)
        if is_repeat or _is_restore_chatter(line) or re.match(_BANNER, line):
            return NOISE
        if re.fullmatch(_BUILT, line):
            return Step(line, left_out("output paths of {} built projects"), cut=True)
        return _diagnostic(line, owners) or (Aside(line) if is_outcome else None)

    return report(output, parse, replays_warnings=False)


def _match(line: str) -> re.Match[str] | None:
    if len(line) > LONGEST_LINE or ("error " not in line and "warning " not in line):
        return None
    found = _DIAGNOSTIC.fullmatch(line)
    if not found or (found["code"] or "").startswith("TS"):
        return None
    return found if found["code"] or _project_of(found) else None


def _project_of(found: re.Match[str]) -> re.Match[str] | None:
    text, _, suffix = found["message"].rpartition(" [")
    return _PROJECT.fullmatch(suffix) if text else None


def _owners(lines: list[str]) -> dict[str, set[str]]:
    """The projects that report on each file, and the projects that have each name."""
    owners: dict[str, set[str]] = {}
    for found in filter(None, map(_match, lines)):
        if project := _project_of(found):
            for key in (found["path"], project[2]):
                owners.setdefault(key, set()).add(project[1] + project[2])
    return owners


def _diagnostic(line: str, owners: dict[str, set[str]]) -> Diagnostic | None:
    if not (found := _match(line)):
        return None
    position = ":".join(filter(None, found.group("line", "column")))
    item = Diagnostic(found["path"], position, found["message"], found["severity"] == "error")
    if project := _project_of(found):
        folder, name, framework = project.groups("")
        # A file's only project goes without saying, if the file lies in its folder.
        is_plain = item.path.startswith(folder) and len(owners[item.path]) == 1
        # The name alone will do if no other project has it, and the path says where the file is.
        has_twin = len(owners[name]) > 1 or not item.path.startswith(("/", folder[:3]))
        label = "" if is_plain else folder + name if has_twin else name
        item.message = item.message.rpartition(" [")[0].rstrip()
        item.tag = " ".join(filter(None, [label, framework]))
        item.is_known_file = True
    return item


def _is_outcome(lines: Cursor) -> bool:
    """`Build succeeded.`, known by its place: after a blank line, at the head of the summary."""
    line = lines.peek()
    if line in ("Build succeeded.", "Build FAILED."):
        return True
    if not lines.at or lines.peek(-1) or not lines.sees(r"\S.{0,48}[.。]"):
        return False
    return bool(_match(lines.peek(1) or lines.peek(2)) or _length_of_counts(lines, 1))


def _length_of_counts(lines: Cursor, ahead: int = 0) -> int:
    """How many lines the counts of warnings and errors take, with the time below them."""
    if not (lines.sees(_COUNT, ahead) and lines.sees(_COUNT, ahead + 1)):
        return 0
    if not lines.peek(ahead + 2) and lines.sees(_ELAPSED, ahead + 3):
        return 4
    return 2 * all(lines.peek(ahead + row).endswith("(s)") for row in (0, 1))


def _take_counts(lines: Cursor) -> Verdict | None:
    if not (pair := lines.take_lines(_length_of_counts(lines))[:2]):
        return None
    # A failed build skips the projects that depend on the broken one.
    has_errors = re.search("[1-9]", pair[1])
    return Verdict(", ".join(map(str.strip, pair)), errors=None if has_errors else 0)


def _listed_again(lines: Cursor) -> set[int]:
    """The diagnostics that the summary of the same build repeats, with other lines in between."""
    repeats: set[int] = set()
    summary: set[str] = set()
    in_summary = False
    for at in reversed(range(len(lines.lines))):
        lines.at, text = at, lines.lines[at].strip()
        if _length_of_counts(lines):
            summary, in_summary = set(), True
        elif in_summary and _match(lines.peek()):
            summary.add(text)
        elif in_summary and text:
            summary, in_summary = summary if _is_outcome(lines) else set(), False
        elif text in summary:
            repeats.add(at)
    return repeats


def _is_restore_chatter(line: str) -> bool:
    text = line.strip()
    if text in _RESTORE_MESSAGES:
        return True
    if not line.startswith("  ") or "proj" not in text or not (path := _PROJECT_PATH.match(text)):
        return False
    shape = path[1] + "{}" + text[path.end() :]
    return shape.startswith(_RESTORED) or shape.endswith(" 동안 복원했습니다.")


def compiler_arguments(output: Output) -> list[Span]:
    return [
        Span(index, index + 1, shorter, cut=True)
        for index, line in enumerate(output.lines if output.may_cut else ())
        if " /noconfig " in line and " /reference:" in line and ": error " not in line
        if (shorter := _shortened(line, output.sought_words()))
    ]


def _shortened(line: str, sought: list[str]) -> list[str]:
    arguments = _ARGUMENT.findall(line)
    listed = [word for word in arguments if word.startswith(_LISTS) or word.endswith(".cs")]
    # In `grep 'reference.*Json'` only the second word picks anything out.
    telling = [
        word for word in sought if sum(word in text.lower() for text in listed) <= len(listed) / 4
    ]
    hidden = {word for word in listed if not mentions(word, telling)}
    if len(hidden) < _FEWEST_ARGUMENTS:
        return []
    kept = [word for word in arguments if word not in hidden]
    count = counted(len(arguments) - len(kept), "argument")
    return [" ".join(kept), left_out(f"{count} naming references, analyzers and sources")]
