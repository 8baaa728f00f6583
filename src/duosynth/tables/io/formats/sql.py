"""Read a database table or query, and write a table, through SQLAlchemy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from duosynth.core.errors import DuosynthError, OutputError, TableError, notify, suggest
from duosynth.core.files import new_file
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.arrow import to_arrow
from duosynth.tables.io.arrow_types import is_period
from duosynth.tables.io.cells.spellings import DurationSpelling
from duosynth.tables.io.cells.writing import Speller
from duosynth.tables.io.formats.source import Source
from duosynth.tables.io.formats.urls import split_table, without_secrets
from duosynth.tables.io.layout import Form, Layout
from duosynth.tables.io.names import check_names
from duosynth.tables.io.values import in_batches, table_of

_FETCHED_ROWS = 10_000
_SQLITE_FORM = "A SQLite URL names a file after three slashes, as in sqlite:///file.db."
_WITH_DURATIONS = ("postgresql", "oracle")
_WITH_ZONES = (*_WITH_DURATIONS, "mssql")
_DURATION = Form(family="duration", spelling=DurationSpelling(style="clock"))
"""With a clock even for whole days, since `30 days` would be read back as a label."""
_COLUMN_TYPES = (
    (pa.types.is_boolean, sa.Boolean),
    (pa.types.is_integer, sa.BigInteger),
    (pa.types.is_floating, sa.Double),
    (pa.types.is_null, sa.Double),
    (pa.types.is_date, sa.Date),
    (pa.types.is_time, sa.Time),
    (pa.types.is_duration, sa.Interval),
)


class _Flag(sa.TypeDecorator[Any]):
    """Only numbers become booleans: SQLAlchemy's own type takes the text `false` for true."""

    impl = sa.types.NullType
    cache_ok = True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return bool(value) if isinstance(value, int) else value


def read(address: str, options: ReadOptions) -> Source:
    return Source(_batches(address, options), Layout(), "loose")


def _batches(address: str, options: ReadOptions) -> Iterator[pa.Table]:
    url, table = _parse(address, TableError)
    if (file := _sqlite_file(url)) and not file.is_file():
        raise TableError(f"There is no database file {file}. Check the path.")
    if table is not None and (options.query is not None or options.table not in (None, table)):
        notify(f"The URL names the table {table!r}, so --table and --query were ignored.")
    with _connected(url, address, TableError) as connection:
        if url.get_backend_name() == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
        connection.execution_options(postgresql_readonly=True)
        streaming = {"yield_per": _FETCHED_ROWS}
        if table is None and options.query is not None:
            verbatim = streaming | {"no_parameters": True}
            result = connection.exec_driver_sql(options.query, execution_options=verbatim)
        else:
            everything = _select_all(connection, table or options.table)
            result = connection.execute(everything, execution_options=streaming)
        with result:
            names = list(result.keys())
            check_names(names)
            for rows in in_batches(result, len(names)):
                yield table_of(names, rows, options.missing)


def _select_all(connection: sa.Connection, table: str | None) -> sa.Select[Any]:
    inspector = sa.inspect(connection)
    schema, name = _qualified(table or "")
    names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
    if table is None:
        raise TableError(f"Name what to read, with --table or --query. {suggest('', names)}")
    if not inspector.has_table(name, schema):
        raise TableError(f"The database has no table {table!r}. {suggest(name, names)}")
    # SQLite holds anything in any column, so its declared types serve only to find the booleans.
    columns = [
        sa.column(column["name"], _Flag if isinstance(column["type"], sa.Boolean) else None)
        for column in inspector.get_columns(name, schema)
    ]
    source = sa.table(name, *columns, schema=schema)
    key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
    return sa.select(source).order_by(*(source.c[part] for part in key))


def check_destination(address: str, *, force: bool) -> None:
    url, table = _destination(address)
    if (file := _sqlite_file(url)) is None or file.exists():
        with _connected(url, address, OutputError) as connection:
            _check_table(connection, table, force=force)


def write(batches: Iterable[pd.DataFrame], address: str, layout: Layout, *, force: bool) -> None:
    url, table = _destination(address)
    # A database has no type for periods. With no form, they are written as text.
    layout = layout.forgetting([n for n, f in layout.forms.items() if is_period(f.stored_type)])
    speller, backend = Speller(layout), url.get_backend_name()
    tables = (_storable(to_arrow(frame, layout, speller), backend) for frame in batches)
    if (file := _sqlite_file(url)) and not file.exists():
        with new_file(file, force=False) as staged:
            _fill(url.set(database=str(staged)), address, table, tables, force)
    else:
        _fill(url, address, table, tables, force)


def _storable(table: pa.Table, backend: str) -> pa.Table:
    return pa.table({name: _unaltered(table[name], backend) for name in table.column_names})


def _unaltered(column: pa.ChunkedArray, backend: str) -> pa.Array | pa.ChunkedArray:
    """As text, if the database has no type that would keep the values."""
    kind = getattr(column.type, "value_type", column.type)
    lacks_duration = pa.types.is_duration(kind) and backend not in _WITH_DURATIONS
    if lacks_duration or (getattr(kind, "tz", None) and backend not in _WITH_ZONES):
        return Speller(Layout(forms={"": _DURATION})).spell("", column.cast(kind).to_pandas())
    long = kind == pa.uint64() or (pa.types.is_decimal(kind) and not kind.scale)
    if long and backend == "sqlite":
        with suppress(pa.ArrowInvalid):  # its decimals are floats, which drop a long key's end
            return column.cast(pa.int64())
        return column.cast(pa.string())
    return column


def _fill(url: sa.URL, address: str, table: str, tables: Iterator[pa.Table], force: bool) -> None:
    """One transaction, so that a failure leaves the old table, or none."""
    first = next(tables)
    schema, name = _qualified(table)
    # Keys of our own keep the user's column names out of the statement's parameters.
    keys = [f"c{place}" for place in range(first.num_columns)]
    columns = [
        sa.Column(field.name, _column_type(field.type), key=key)
        for field, key in zip(first.schema, keys, strict=True)
    ]
    created = sa.Table(name, sa.MetaData(), *columns, schema=schema)
    with _connected(url, address, OutputError) as connection:
        if url.get_backend_name() == "sqlite":
            connection.exec_driver_sql("BEGIN")  # its driver would commit DROP and CREATE at once
        _check_table(connection, table, force=force)
        created.drop(connection, checkfirst=True)
        created.create(connection)
        for rows in chain([first], tables):
            if url.get_backend_name() == "postgresql":
                _widen(connection, created, rows.schema)
            if len(rows):
                connection.execute(created.insert(), rows.rename_columns(keys).to_pylist())
        connection.commit()


def _widen(connection: sa.Connection, table: sa.Table, schema: pa.Schema) -> None:
    """Make room for keys and sums that have outgrown the first rows' decimals."""
    names = connection.dialect.identifier_preparer
    for column, kind in zip(table.columns, schema.types, strict=True):
        if pa.types.is_decimal(kind) and kind.precision > getattr(column.type, "precision", 0):
            column.type = _column_type(kind)
            connection.exec_driver_sql(
                f"ALTER TABLE {names.format_table(table)} "
                f"ALTER {names.format_column(column)} TYPE {column.type}"
            )


def _column_type(kind: pa.DataType) -> sa.types.TypeEngine[Any]:
    if pa.types.is_dictionary(kind):
        return _column_type(kind.value_type)
    if pa.types.is_timestamp(kind):
        return sa.DateTime(timezone=kind.tz is not None)
    if pa.types.is_decimal(kind):
        return sa.Numeric(kind.precision, kind.scale)
    return next((make() for test, make in _COLUMN_TYPES if test(kind)), sa.Text())


def _check_table(connection: sa.Connection, table: str, *, force: bool) -> None:
    schema, name = _qualified(table)
    if not force and sa.inspect(connection).has_table(name, schema):
        raise OutputError(f"The table {table!r} already exists. Choose another, or pass --force.")


def _qualified(table: str) -> tuple[str | None, str]:
    schema, _, name = table.rpartition(".")
    return schema or None, name


def _destination(address: str) -> tuple[sa.URL, str]:
    url, table = _parse(address, OutputError)
    if table is None:
        raise OutputError(
            "The output is neither a local file nor a database table. Write a file locally and "
            "then upload it, or name the table after a #, as in sqlite:///out.db#synthetic."
        )
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise OutputError(_SQLITE_FORM)  # a database in memory would vanish with its rows
    return url, table


def _parse(address: str, failure: type[DuosynthError]) -> tuple[sa.URL, str | None]:
    place, table = split_table(address)
    try:
        url = sa.make_url(place)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # With a bare @ in the password, its end would be taken for the host, and shown in errors.
    if url is None or "@" in (url.host or "") or (url.password and "@" in (url.database or "")):
        raise failure(
            "The database URL is not valid. Write it as postgresql://user:password@host/database "
            "or sqlite:///file.db, with any @ in the password as %40."
        )
    if url.get_backend_name() == "sqlite" and url.host:
        raise failure(_SQLITE_FORM)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    return url, table


def _sqlite_file(url: sa.URL) -> Path | None:
    named = url.get_backend_name() == "sqlite" and "uri" not in url.query
    return Path(url.database) if named and url.database else None


@contextmanager
def _connected(url: sa.URL, address: str, failure: type[DuosynthError]) -> Iterator[sa.Connection]:
    shown = without_secrets(address)
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    except (sa.exc.ArgumentError, ImportError):
        raise failure(
            f"There is no database driver for {shown}. Install the one that SQLAlchemy needs for "
            f"{url.drivername!r}; if this is the address of a file, download the file first."
        ) from None
    try:
        with engine.connect() as connection:
            yield connection
    except sa.exc.SQLAlchemyError as error:
        raise failure(
            f"The database at {shown} refused: {_reason(error, url)}. "
            "Check the URL, the login, and the table or query."
        ) from None


def _reason(error: sa.exc.SQLAlchemyError, url: sa.URL) -> str:
    """The driver's first line, where that cannot quote a cell, and never with the password."""
    cause = getattr(error, "orig", None) or error
    if not isinstance(error, sa.exc.OperationalError | sa.exc.ProgrammingError):
        return type(cause).__name__
    reason = str(cause).partition("\n")[0].partition(" with text ")[0].rstrip(".")
    for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
        reason = reason.replace(secret, "***")
    return reason
