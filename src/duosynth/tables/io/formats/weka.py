"""Read ARFF, WEKA's format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import arff
import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.formats.source import Source, open_text
from duosynth.tables.io.layout import Layout
from duosynth.tables.io.names import check_names
from duosynth.tables.io.values import as_text, in_batches

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*?)\s*""")


def read(path: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    return Source(_batches(path, options.encoding), Layout(), "none", plain_text=True)


def _batches(path: Path, encoding: str) -> Iterator[pa.Table]:
    with open_text(path, encoding) as file:
        try:
            content = arff.load(_decodable(file), return_type=arff.DENSE_GEN)
            names = [name for name, _ in content["attributes"]]
            check_names(names)
            for rows in in_batches(content["data"], len(names)):
                columns = [
                    pa.array(
                        [None if cell is None else as_text(cell) for cell in cells], pa.string()
                    )
                    for cells in zip(*rows, strict=True)
                ]
                yield pa.table(columns, names=names)
        except arff.ArffException as error:
            # The library's own message quotes the cell.
            raise TableError(
                f"{path} is not valid ARFF ({type(error).__name__}). Check that each row has one "
                "value for each @attribute, of the declared type; or save it as CSV from WEKA."
            ) from None


def _decodable(lines: Iterable[str]) -> Iterator[str]:
    """The library knows no dates, tabs or ranges, and cuts the fractions that WEKA would keep."""
    for line in lines:
        line = line.removeprefix("\ufeff")
        if found := _ATTRIBUTE.fullmatch(line):
            kind = re.sub(r"(?i)^date.*", "string", found[2])  # then parsed as in a CSV
            kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
            line = f"@attribute {found[1]} {kind}"
        yield re.sub(r"(?i)^\s*@relation\b.*", "@relation table", line)
