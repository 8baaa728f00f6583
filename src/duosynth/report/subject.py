"""What a report speaks for: one table, and the model that made it if that is known."""

import hashlib
import os
from pathlib import Path
from typing import Any

from duosynth.core.files import sha256_of
from duosynth.core.records import Record
from duosynth.synthesizer.guarantee import Guarantee
from duosynth.synthesizer.pairing import PairedFeatures
from duosynth.synthesizer.preparation.record import Selection
from duosynth.tables.io.api import TableSource, source_file
from duosynth.tables.io.layout import Table


class Subject(Record):
    file: str | None
    """None for a frame or a database table, whose hash is that of its rows as CSV text."""
    sha256: str
    rows: int


class Origin(Record):
    engine: str
    single: bool
    settings: dict[str, Any]
    generators: list[dict[str, Any]]
    """What each class's generator reports of itself."""
    classes: tuple[str, ...]
    preparation: tuple[str, ...]
    selection: Selection | None
    dropped: dict[str, int]
    guarantee: Guarantee | None
    pairing: PairedFeatures | None


def subject_of(source: TableSource, table: Table) -> Subject:
    rows = table.source_rows or len(table.frame)
    if path := source_file(source):
        return Subject(file=printable_name(path), sha256=sha256_of(path), rows=rows)
    text = table.frame.to_csv(index=False, lineterminator="\n")
    return Subject(file=None, sha256=hashlib.sha256(text.encode()).hexdigest(), rows=rows)


def printable_name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")
