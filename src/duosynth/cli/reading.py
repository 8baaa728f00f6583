"""Flags that say how to read a table."""

from functools import partial

from duosynth.cli.options import Flags, flag

_flag = partial(flag, panel="Reading the table")

READ: Flags = {
    "read__separator": _flag(str, "--separator", "What parts the cells: ';', tab, ...", "CHAR"),
    "read__encoding": _flag(str, "--encoding", "Default: utf-8.", "NAME"),
    "read__header": _flag(bool, "--header/--no-header", "Whether a row names the columns."),
    "read__skip_rows": _flag(int, "--skip-rows", "Rows above the table.", "N"),
    "read__sheet": _flag(str, "--sheet", "The Excel sheet, by name or from 1.", "NAME"),
    "read__table": _flag(str, "--table", "The database table to read.", "NAME"),
    "read__query": _flag(str, "--query", "The database query to read.", "SQL"),
    "read__decimal": _flag(str, "--decimal", "The decimal mark, where in doubt: . or ,", "MARK"),
    "read__date_order": _flag(str, "--date-order", "Where in doubt: dmy, mdy or ymd.", "ORDER"),
    "read__missing": _flag(
        list[str], "--missing", "A cell that means missing. Repeatable.", "TEXT"
    ),
    "read__text": _flag(list[str], "--text", "A column to keep as text. Repeatable.", "COL"),
}
