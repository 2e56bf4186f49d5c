"""What `dotnet restore` says when all is well, in each language of the SDK."""

from __future__ import annotations

import re

_PLAIN = frozenset(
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
_PROJECT = re.compile(r"(?>(.*?)(?:[A-Za-z]:\\|/)).*\.(?:cs|fs|vb)proj")


def is_restore_chatter(line: str) -> bool:
    text = line.strip()
    if text in _PLAIN:
        return True
    if not line.startswith("  ") or "proj" not in text or not (path := _PROJECT.match(text)):
        return False
    shape = path[1] + "{}" + text[path.end() :]
    return shape.startswith(_RESTORED) or shape.endswith(" 동안 복원했습니다.")
