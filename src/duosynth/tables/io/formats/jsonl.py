"""Read JSON Lines: one flat object on each line."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.formats.source import Source, open_text
from duosynth.tables.io.layout import Layout
from duosynth.tables.io.limits import check_width
from duosynth.tables.io.values import column_of, in_batches


def read(path: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    return Source(_batches(path, options), Layout(suffix=".jsonl"), "loose")


def _batches(path: Path, options: ReadOptions) -> Iterator[pa.Table]:
    # Arrow's own reader turns dates into timestamps and long integers into floats, losing both.
    records = _records(path, options.encoding)
    if (first := next(records, None)) is None:
        return
    names: dict[str, None] = {}
    for batch in in_batches(chain([first], records), len(first)):
        # The fullest record goes first, as one that lacks a key would put that column last.
        fullest = max(batch, key=len)
        names |= dict.fromkeys(chain(fullest, *batch))
        check_width(len(names))
        yield pa.table({n: column_of(n, [r.get(n) for r in batch], options.missing) for n in names})


def _records(path: Path, encoding: str) -> Iterator[dict[str, Any]]:
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if not (text := line.removeprefix("\ufeff").strip()):
                continue
            try:
                record = json.loads(text)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise TableError(
                    f"Line {number:,} of {path} is not one JSON object. JSON Lines has a whole "
                    "{...} on each line, with no commas between them and no [ ] around them."
                )
            if record:
                yield record
