"""Reads dotnet build and MSBuild in any language, as layout and severities are never translated.

    /app/A.cs(3,9): error CS1002: ; expected [/app/App.csproj]
    Build FAILED.
    /app/A.cs(3,9): error CS1002: ; expected [/app/App.csproj]
->  /app/A.cs:3:9: error CS1002: ; expected
    Build FAILED.

A verbose build also prints the compiler's command line, with hundreds of references on one line.
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.command_line import mentions, sought_words
from cavefilter.filters.diagnostics.model import NOISE, Aside, Diagnostic, Reading, Step, Verdict
from cavefilter.filters.diagnostics.report import LONGEST_LINE, report

_DIAGNOSTIC = re.compile(
    r" *+(?:\d++(?::\d++)?>)?(?P<path>(?:[A-Za-z]:)?[\w/\\.~][^:]*?)"
    r"(?:\((?P<line>\d++)(?:,(?P<column>\d++))?(?:,\d++,\d++)?\) ?| ): "
    r"(?P<message>(?:fatal )?(?P<severity>error|warning) (?P<code>[A-Za-z]++\d++)?: .*)"
)
_PROJECT = re.compile(
    r"(?=.*\]$)(.*[\\/])([^\\/]+\.(?:\w*proj|slnx?))(?:::(?:TargetFramework=)?(.+))?\]"
)
_COUNT = re.compile(r" {4}(?! )\D{0,20}(\d+)\D{0,20}")
_ELAPSED = re.compile(r"[^\d\s][^\d]{1,30}\d\d:\d\d:\d\d[.,]\d\d")
_BUILT = re.compile(r" {2,9}[\w.-]+ -> (?:/|[A-Za-z]:\\).*\.(?:dll|exe)")
_BANNER = re.compile(r"MSBuild version \d\S* for \.NET.*")

# What `dotnet restore` says when all is well, in each language of the SDK.
_RESTORE_MESSAGES = frozenset(
    [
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
    ]
)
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
    listed_later = _listed_again(output.lines) if builds <= 1 else set()
    owners = _owners(output.lines)

    def read(lines: list[str], index: int) -> Reading:
        if index in listed_later:
            return NOISE, index + 1
        diagnostic = _diagnostic(lines[index], owners)
        return (diagnostic, index + 1) if diagnostic else _read(lines, index)

    return report(output, read, replays_warnings=False)


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if _is_restore_chatter(line) or _BANNER.fullmatch(line):
        return NOISE, index + 1
    if _BUILT.fullmatch(line):
        return Step(line, left_out("output paths of {} built projects"), cut=True), index + 1
    if _is_outcome(lines, index):
        return Aside(line), index + 1
    return _counts(lines, index)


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


def _is_outcome(lines: list[str], index: int) -> bool:
    """`Build succeeded.`, known by its place: after a blank line, at the head of the summary."""
    line = lines[index]
    if line in ("Build succeeded.", "Build FAILED."):
        return True
    if not index or lines[index - 1] or line[:1].isspace() or len(line) > 50:
        return False
    following = next((text for text in lines[index + 1 : index + 3] if text), "")
    return line.endswith((".", "。")) and bool(_match(following) or _counts(lines, index + 1))


def _counts(lines: list[str], index: int) -> Reading:
    pair = lines[index : index + 2]
    counts = [int(found[1][:9]) for line in pair if (found := _COUNT.fullmatch(line))]
    if len(counts) < 2:
        return None
    tail = lines[index + 2 : index + 4]
    timed = len(tail) == 2 and not tail[0] and _ELAPSED.fullmatch(tail[1]) is not None
    if not timed and not all(line.endswith("(s)") for line in pair):
        return None
    # A failed build skips the projects that depend on the broken one.
    verdict = Verdict([", ".join(map(str.strip, pair))], errors=None if counts[1] else 0)
    return verdict, index + (4 if timed else 2)


def _listed_again(lines: list[str]) -> set[int]:
    """The diagnostics that the summary of the same build repeats, with other lines in between."""
    repeats: set[int] = set()
    summary: set[str] = set()
    in_summary = False
    for index in reversed(range(len(lines))):
        line = lines[index]
        if line.startswith("    ") and _counts(lines, index):
            summary, in_summary = set(), True
        elif not line.strip():
            continue
        elif in_summary and _match(line):
            summary.add(line.strip())
        elif in_summary:
            in_summary = False
            if not _is_outcome(lines, index):
                summary = set()
        elif line.strip() in summary:
            repeats.add(index)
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
    if not output.may_cut:
        return []
    spans = []
    for index, line in enumerate(output.lines):
        if " /noconfig " in line and " /reference:" in line and ": error " not in line:
            shorter = _shortened(line, sought_words(output))
            if shorter:
                spans.append(Span(index, index + 1, shorter, cut=True))
    return spans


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
