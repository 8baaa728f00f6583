"""Tables in and out of SQLite, and of a PostgreSQL server that these tests start."""

import datetime as dt
import os
import shutil
import socket
import subprocess
import tempfile
import traceback
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa
from helpers import require_program

from duosynth import DuosynthError, DuosynthWarning, Synthesizer, read_table, write_table
from duosynth.tables.io.api import describe_source, write_batches
from duosynth.tables.io.layout import Layout

PASSWORD = "pa55-w0rd"
FRAME = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "gaps": pd.array([None, 5, 2**60 + 1], "Int64"),
        'amount %(x)s :y"; DROP TABLE t; --': [0.1, None, -2.5],
        "flag": [True, False, True],
        "code": ["007", None, "'); DROP TABLE t; --"],
        "at": pd.to_datetime(["2024-01-01 08:30:15", "2024-01-02 00:00:00", None]),
    }
)


@pytest.fixture(scope="module")
def postgres():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    programs = Path(require_program(found, "PostgreSQL")).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # the server will not run as root
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(folder / "password", user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *arguments):
            command = [programs / program, "-D", folder / "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run(
            "initdb",
            "-U",
            "analyst",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-N",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "-w", "start")
        try:
            yield f"postgresql://analyst:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


def execute(url, *statements):
    engine = sa.create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool
    )
    with engine.begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """A database that holds FRAME as the table `t`."""
    sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/bank.db" if sqlite else request.getfixturevalue("postgres")
    write_table(FRAME, f"{url}#t", force=True)
    return url


def test_a_table_comes_back(database):
    pd.testing.assert_frame_equal(read_table(database, table="t"), FRAME)
    pd.testing.assert_frame_equal(read_table(f"{database}#t"), FRAME)


@pytest.mark.parametrize("waits", [["26h", "-1min", "0.25s"], ["1D", "2D", "30D"]])
def test_zones_and_durations_come_back(database, waits):
    at = pd.to_datetime(
        ["2024-01-31 08:30", "2024-07-01", "2024-11-03 06:30:00.5", None],
        format="ISO8601",
        utc=True,
    )
    real = pd.DataFrame(
        {"at": at.tz_convert("America/New_York"), "wait": pd.to_timedelta([*waits, None])}
    )
    write_batches([real[:2], real[2:]], f"{database}#times", Layout(), force=True)
    found = read_table(f"{database}#times")
    assert found.to_dict("list") == real.to_dict("list")
    native = database.startswith("postgresql")
    assert {type(cell) for cell in execute(database, "SELECT * FROM times")[0]} == (
        {dt.datetime, dt.timedelta} if native else {str}
    )


def test_a_categorical_of_zoned_times_keeps_its_instants(database):
    at = pd.Timestamp("2024-01-31 08:30", tz="Asia/Tokyo")
    write_table(pd.DataFrame({"at": pd.Categorical([at])}), f"{database}#times", force=True)
    assert read_table(f"{database}#times")["at"][0] == at


def test_sqlite_keeps_an_unsigned_key_past_its_integers(tmp_path):
    address = f"sqlite:///{tmp_path}/keys.db#keys"
    write_table(pd.DataFrame({"id": [2**63 + 1]}), address)
    assert int(read_table(address)["id"][0]) == 2**63 + 1


@pytest.mark.parametrize("key", [2**59 + 1, 2**70 + 1])
def test_a_long_decimal_key_keeps_its_digits(database, key):
    write_table(pa.table({"id": [Decimal(key)]}), f"{database}#keys", force=True)
    assert int(read_table(f"{database}#keys")["id"][0]) == key


def test_decimal_keys_may_outgrow_their_type_in_a_later_batch(database):
    name = 'id of "5%"'
    real = pa.table({name: [Decimal(n) for n in range(79_001, 79_201)]})
    model = Synthesizer(seed=0, recipe={"columns": {name: {"kind": "identifier"}}}).fit(real)
    model.sample_to(f"{database}#keys", 21_000, force=True)
    made = read_table(f"{database}#keys")[name]
    assert made[0] < 100_000 < made.max()
    assert made.nunique() == 21_000


def test_a_query_is_sent_as_it_is(database):
    query = "SELECT id, ':x' AS mark FROM t WHERE code LIKE '0%'"
    assert read_table(database, query=query).to_dict("list") == {"id": [1], "mark": [":x"]}


def test_reading_cannot_change_the_database(database):
    with pytest.raises(DuosynthError, match="refused"):
        read_table(database, query="DELETE FROM t RETURNING id")
    assert execute(database, "SELECT count(*) FROM t") == [(3,)]


def test_a_table_is_replaced_only_with_force_and_only_whole(database):
    def interrupted():
        yield FRAME[:1]
        raise KeyboardInterrupt

    with pytest.raises(DuosynthError, match="--force"):
        write_table(FRAME[:1], f"{database}#t")
    with pytest.raises(KeyboardInterrupt):
        write_batches(interrupted(), f"{database}#t", Layout(), force=True)
    assert len(read_table(f"{database}#t")) == 3
    write_batches([FRAME[:1], FRAME[1:2]], f"{database}#t", Layout(), force=True)
    assert execute(database, "SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--table or --query"),
        ({"table": "tt"}, "Did you mean 't'"),
        ({"table": "t; DROP TABLE t"}, "no table"),
        ({"query": "SELECT absent FROM t"}, "absent"),
        ({"query": "SELECT id, id FROM t"}, "Duplicate column"),
        ({"query": "SELECT id FROM t WHERE id < 0"}, "empty"),
    ],
)
def test_a_bad_request_is_explained(database, options, message):
    with pytest.raises(DuosynthError, match=message) as refusal:
        read_table(database, **options)
    assert PASSWORD not in str(refusal.value)


def test_a_sqlite_boolean_may_hold_text(tmp_path):
    url = f"sqlite:///{tmp_path}/bank.db"
    execute(
        url,
        "CREATE TABLE t (a boolean, b boolean, c boolean)",
        "INSERT INTO t VALUES ('t', 'true', ''), ('f', 'false', 0)",
    )
    found = read_table(url, table="t").to_dict("list")
    assert found == {"a": ["t", "f"], "b": [True, False], "c": [None, False]}


def test_postgres_types_survive(postgres):
    execute(
        postgres,
        "CREATE SCHEMA fraud",
        "CREATE TABLE fraud.real (id int PRIMARY KEY, amount numeric(12, 2), day date, "
        "at timestamptz, clock time, device uuid)",
        "INSERT INTO fraud.real VALUES (2, 0.5, NULL, NULL, NULL, NULL), (1, 1234.10, "
        "'2024-02-29', '2024-07-01 08:30+02', '08:30', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')",
    )
    frame = read_table(postgres, table="fraud.real")
    assert frame["amount"].tolist() == [1234.1, 0.5]
    write_table(frame, f"{postgres}#fraud.copy")
    assert execute(postgres, "SELECT * FROM fraud.copy WHERE id = 1")[0] == (
        1,
        Decimal("1234.10"),
        dt.date(2024, 2, 29),
        dt.datetime(2024, 7, 1, 6, 30, tzinfo=dt.UTC),
        dt.time(8, 30),
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    )


def test_errors_show_neither_a_password_nor_a_cell(postgres):
    write_table(FRAME, f"{postgres}#t", force=True)
    attempts = [
        (postgres.replace(PASSWORD, "wrong-one"), "SELECT 1", "wrong-one", "authentication"),
        (postgres.replace(PASSWORD, "left@right"), "SELECT 1", "right", "%40"),
        (postgres.replace("postgresql", "nosuchdb"), "SELECT 1", PASSWORD, "driver"),
        (postgres, "SELECT code::int FROM t", "DROP TABLE", "InvalidText"),
    ]
    for url, query, secret, message in attempts:
        with pytest.raises(DuosynthError, match=message) as refusal:
            read_table(url, query=query)
        assert secret not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("postgresql://ann:secret@db/bank#claims", "postgresql://db/bank#claims"),
        ("postgresql://ann:se@c#r/e?t@db/bank", "postgresql://db/bank"),
        ("postgresql://db/bank?password=se#cret", "postgresql://db/bank"),
        ("mssql+pyodbc:///?odbc_connect=PWD=se@cret", "mssql+pyodbc://..."),
        ("claims.csv", "claims.csv"),
    ],
)
def test_a_source_is_described_without_its_secrets(source, shown):
    assert describe_source(source) == shown


def test_a_failure_makes_no_sqlite_file(tmp_path):
    with pytest.raises(DuosynthError, match="no database file"):
        read_table(f"sqlite:///{tmp_path}/absent.db#t")
    with pytest.raises(DuosynthError, match="after a #"):
        write_table(FRAME, f"sqlite:///{tmp_path}/new.db")
    with pytest.raises(DuosynthError, match="nothing to write"):
        write_batches([], f"sqlite:///{tmp_path}/new.db#t", Layout(), force=False)
    assert not list(tmp_path.iterdir())


def test_from_a_database_to_a_database_on_the_command_line(database, cli, table):
    write_table(table[:300], f"{database}#claims", force=True)
    fit = cli("fit", database, "--table", "claims", "--target", "IS_FRAUD", "--out", "m")
    sample = cli("sample", "m", "--rows", 40, "--out", f"{database}#made", "--force")
    assert (fit.returncode, sample.returncode) == (0, 0)
    assert PASSWORD not in fit.stdout + fit.stderr + sample.stdout + sample.stderr
    made = read_table(f"{database}#made")
    assert len(made) == 40
    assert made.dtypes.equals(table.dtypes)


def test_a_query_that_the_urls_table_overrules_gets_a_notice(tmp_path):
    address = f"sqlite:///{tmp_path / 'bank.db'}#payments"
    write_table(FRAME[["id"]], address)
    with pytest.warns(DuosynthWarning, match="--query were ignored"):
        assert len(read_table(address, query="SELECT 1")) == len(FRAME)


@pytest.mark.parametrize("url", ["sqlite://#t", "sqlite:///:memory:#t", "sqlite://out.db#t"])
def test_a_sqlite_url_that_names_no_file_is_refused(url):
    with pytest.raises(DuosynthError, match="three slashes"):
        write_table(pd.DataFrame({"a": [1]}), url)
