"""How large a table may be."""

from duosynth.core.errors import OutputError, TableError

MAX_COLUMNS = 2_000
MAX_CELL_BYTES = 131_072
MAX_CLASSES = 100
MAX_EXCEL_ROWS = 1_048_575
"""The rows of a sheet, less its header."""


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TableError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep the ones that matter."
        )


def too_many_classes(target: str) -> TableError:
    return TableError(
        f"{target!r} has more than {MAX_CLASSES} different values, which is the most that a "
        "target may have. Name the column that holds the class."
    )


def check_excel_rows(rows: int) -> None:
    if rows > MAX_EXCEL_ROWS:
        raise OutputError(
            f"An Excel sheet holds at most {MAX_EXCEL_ROWS:,} rows. "
            "Ask for fewer, or write to .csv or .parquet."
        )
